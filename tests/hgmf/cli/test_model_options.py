import argparse

import numpy as np
import pytest

from hgmf import HGMFRegressor, MultimodalData
from hgmf.cli.model_options import add_model_arguments, make_model, read_side_text

DATA = MultimodalData({"a": np.ones((3, 1))}, [1, 2, 2], ids=["007", "008", "009"])


def parsed(*arguments):
    parser = argparse.ArgumentParser()
    add_model_arguments(parser)
    return parser.parse_args(list(map(str, arguments)), argparse.Namespace(encoding=None))


def side_text(tmp_path, flag, content):
    (tmp_path / "text.csv").write_text(content, encoding="utf-8")
    return read_side_text(parsed("--grounding", "self-supervised", flag, tmp_path / "text.csv"), DATA)


def test_flags_become_parameters():
    model = make_model(parsed("--class-weight", "2=3", "--method-option", "qmf.rank=0.5", "--seed", 4), DATA)
    assert (model.class_weight, model.method_options, model.random_state) == (
        {2: 3},
        {"qmf": {"rank": 0.5}},
        4,
    )
    assert isinstance(make_model(parsed(), MultimodalData(DATA, [0.5, 1, 2])), HGMFRegressor)


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n009,"red, round"\n007,small\n008,\n',
        "\ufeffid;text\r\n 009 ;red, round\r\n007;small\r\n008;NA\r\n;\r\n",
        'id,author,caption\n007,Ann,small\n009,Bo,"red, round"\n',
        "Notes\n\ntext\tid\nred, round\t009\nsmall\t007\n",
    ],
)
def test_sample_text_is_joined_by_id_however_it_is_saved(tmp_path, content):
    assert side_text(tmp_path, "--sample-text", content) == ["small", None, "red, round"]


@pytest.mark.parametrize(
    ("flag", "content", "cause"),
    [
        ("--sample-text", "id,text\n007,a\n007,b\n", "007"),
        ("--sample-text", "id,text\n7,a\n", "no text for any id"),
        ("--sample-text", "007,one\n008,two\n", "add a header"),
        ("--sample-text", "id,some,more\n007,a,b\n", "two columns"),
        ("--class-text", "3 = 'three'", "unknown class '3'"),
        ("--class-text", "[classes]\n1 = 'one'", "only lines of"),
    ],
)
def test_bad_side_text_is_refused_with_its_cause(tmp_path, flag, content, cause):
    with pytest.raises(ValueError, match=f"text.csv: .*{cause}"):
        side_text(tmp_path, flag, content)


def test_class_text_reaches_the_model(hgmf, omics, tmp_path):
    (tmp_path / "text.toml").write_text("alpha = 'first kind'\nbeta = 'second kind'\ngamma = 'third kind'")
    flags = ("--grounding", "self-supervised", "--class-text", tmp_path / "text.toml", "--max-epochs", 1)
    hgmf("train", omics, "--out", tmp_path, "--num-layers", 0, "--no-report", "--folds", 0, *flags)
    assert b"second" in (tmp_path / "model.hgmf").read_bytes()
