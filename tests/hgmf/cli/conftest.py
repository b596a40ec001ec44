from pathlib import Path

import pytest

from hgmf.cli import main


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
