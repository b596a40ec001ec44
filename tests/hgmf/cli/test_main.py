import subprocess
import sys

import pytest

from hgmf.cli import main


def test_help_imports_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "hgmf", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "hgmf.cli.evaluate" in imported and not imported & {"torch", "numpy", "pandas"}
    assert all(name in done.stdout for name in ("inspect", "train", "predict", "evaluate"))


@pytest.mark.parametrize("command", ["inspect", "train", "predict", "evaluate"])
def test_each_command_has_help_and_a_usage_error_is_one_line(hgmf, refused, command):
    assert "--modality" in hgmf(command, "--help").out
    assert "required" in refused(command, status=2)


def test_an_unexpected_error_is_one_line_too(hgmf, monkeypatch):
    monkeypatch.setattr("hgmf.cli.inspect.read_data", lambda _: 1 / 0)
    (line,) = hgmf("inspect", "handwritten", status=1).err.splitlines()
    assert "ZeroDivisionError" in line and "--debug" in line
    with pytest.raises(ZeroDivisionError):
        hgmf("inspect", "handwritten", "--debug")


def test_a_terminal_without_unicode_gets_escapes(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("id,x,label\na,1,écrou\nb,2,vis\n", encoding="utf-8")
    with (tmp_path / "printed").open("w", encoding="ascii") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", terminal)
        assert main(["inspect", str(tmp_path / "t.csv")]) == 0
    assert r"\xe9crou" in (tmp_path / "printed").read_text()
