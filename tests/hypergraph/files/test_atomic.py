import os
import subprocess
import sys

import pytest

from hypergraph.files.atomic import atomic_path


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.txt"
    with atomic_path(path) as temporary:
        temporary.write_text("old")
        assert not path.exists()
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("new")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ValueError, match="nowhere does not exist"), atomic_path(tmp_path / "nowhere" / "a"):
        pass


@pytest.mark.skipif(os.name != "posix", reason="permission bits")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_a_replaced_file_keeps_its_mode_and_is_private_meanwhile(tmp_path, mode):
    path = tmp_path / "a.txt"
    path.touch()
    path.chmod(mode)
    with atomic_path(path) as temporary:
        temporary.write_text("new")
        assert temporary.parent.stat().st_mode & 0o077 == 0
    assert path.stat().st_mode & 0o777 == mode and path.read_text() == "new"


def test_the_next_write_clears_what_a_killed_one_left_but_not_a_write_in_progress(tmp_path):
    program = (
        "import os, sys; from hypergraph.files.atomic import atomic_path\n"
        "with atomic_path(sys.argv[1]) as path: path.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path / "killed"], check=False).returncode == 9
    assert len(list(tmp_path.iterdir())) == 1
    with atomic_path(tmp_path / "outer") as outer:
        outer.write_text("whole")
        with atomic_path(tmp_path / "inner"):
            pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["inner", "outer"]
    assert (tmp_path / "outer").read_text() == "whole"
