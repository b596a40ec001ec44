import argparse
import json
import subprocess
import sys
from pathlib import Path

from hgmf.cli import inspect

DATASETS = Path(__file__).parents[3] / "datasets"


def inspected(capsys, *arguments):
    parser = argparse.ArgumentParser()
    inspect.add_arguments(parser)
    inspect.run(parser.parse_args([*map(str, arguments), "--json"]))
    return json.loads(capsys.readouterr().out)


def test_the_omics_example_is_as_its_card_says(capsys):
    summary = inspected(capsys, DATASETS / "omics")
    assert (summary["samples"], summary["labelled"]) == (120, 80)
    assert {name: m["width"] for name, m in summary["modalities"].items()} == {
        "clinical": 3,
        "methylation": 12,
        "rna": 20,
    }


def test_flags_say_what_the_toml_example_says(capsys):
    by_flags = inspected(capsys, DATASETS / "parts/samples.csv", "--modality", "dimensions=size_*")
    assert by_flags == inspected(capsys, DATASETS / "parts.toml")
    assert list(by_flags["modalities"]) == ["dimensions", "photo", "caption"]


def test_reading_loads_neither_torch_nor_faiss():
    code = (
        "import sys, hgmf.cli.inspect; from hgmf.data import read, summarize; summarize(read('handwritten'))"
    )
    subprocess.run(
        [sys.executable, "-c", f"{code}; sys.exit('torch' in sys.modules or 'faiss' in sys.modules)"],
        check=True,
    )
