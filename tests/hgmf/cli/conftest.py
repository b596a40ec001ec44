from pathlib import Path

import pytest

from hgmf.cli import main


@pytest.fixture(scope="session", autouse=True)
def one_process():
    """However slow the machine, refits stay in this process, where the tests' patches hold."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hgmf.evaluation.workers.WARM_UP_SECONDS", float("inf"))
        yield


@pytest.fixture(scope="session")
def datasets():
    return Path(__file__).parents[3] / "datasets"


@pytest.fixture(scope="session")
def omics(datasets):
    return datasets / "omics"


@pytest.fixture(scope="session")
def trained(tmp_path_factory, omics):
    """The results of the default command on the omics example. Tests only read them."""
    folder = tmp_path_factory.mktemp("trained")
    assert main(["train", str(omics), "--out", str(folder), "--embeddings"]) == 0
    return folder


@pytest.fixture
def parts(datasets, tmp_path_factory, monkeypatch):
    """The arguments for the parts example, with a small CNN and a tiny local BERT in place of downloads."""
    transformers, folder = pytest.importorskip("transformers"), tmp_path_factory.mktemp("bert")
    monkeypatch.setenv("HGMF_CACHE", str(folder / "cache"))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "brass", "steel", "round", "cornered"]
    transformers.set_seed(0)
    config = transformers.BertConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=2)
    transformers.BertModel(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(folder)
    options = ("photo.network=cnn", "photo.size=16", f"caption.model={folder}")
    return datasets / "parts.toml", *(f"--modality-option={option}" for option in options)


@pytest.fixture
def hgmf(capsys):
    """Runs a command, checks its exit status, and returns what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        try:
            returned = main(list(map(str, arguments)))
        except SystemExit as stop:
            returned = stop.code
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run


@pytest.fixture
def refused(hgmf):
    """Runs a command that must fail with one line, and returns that line."""

    def run(*arguments, status=1):
        (line,) = hgmf(*arguments, status=status).err.splitlines()
        assert "--debug" not in line
        return line

    return run
