import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from hypergraph.files import storage


def test_values_and_types_survive(tmp_path):
    weight = torch.arange(6.0).view(2, 3)
    plain = {"é": [None, True, 2**70, float("inf"), "list"], "nested": ("tuple", ["dict", {}], ())}
    arrays = [np.eye(2, dtype=bool), np.arange(4)[::-1], np.array(1.5), np.empty((0, 3), np.float32)]
    arrays += [np.array([["a", "bc"]]), np.array(["a", 1, None], dtype=object)]
    tensors = [weight, weight, weight.T, weight.bfloat16(), torch.tensor(3), weight[:1, 1]]
    storage.write(tmp_path / "f", "test", [plain, arrays, tensors])
    loaded = storage.read(tmp_path / "f", "test")
    (tmp_path / "f").write_bytes(b"")
    assert loaded[0] == plain
    for actual, expected in zip(loaded[1], arrays, strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)
    torch.testing.assert_close(loaded[2], tensors)


def test_every_truncation_and_flipped_byte_is_refused_or_harmless(tmp_path):
    path = tmp_path / "f"
    storage.write(path, "test", {"a": np.arange(3)})
    whole = path.read_bytes()
    for place in range(len(whole)):
        for damaged in whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]:
            path.write_bytes(damaged)
            try:
                tree = storage.read(path, "test")
            except ValueError as error:
                assert str(path) in str(error)
            else:
                assert list(tree) == ["a"] and tree["a"].tolist() == [0, 1, 2]


def test_absent_foreign_newer_and_wrong_kind_files_are_told_apart(tmp_path, monkeypatch):
    save_file({"a": torch.ones(1)}, tmp_path / "foreign")
    storage.write(tmp_path / "graph", "graph", None)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "VERSION", storage.VERSION + 1)
        storage.write(tmp_path / "newer", "model", None)
    expected = {"absent": "no such", "foreign": "not an hgmf", "graph": "holds a graph", "newer": "upgrade"}
    for name, message in expected.items():
        with pytest.raises(ValueError, match=message):
            storage.read(tmp_path / name, "model")


@pytest.mark.parametrize("tree", [{1: 2}, [object()], np.array([print])])
def test_other_objects_are_refused(tmp_path, tree):
    with pytest.raises(ValueError, match="cannot save"):
        storage.write(tmp_path / "f", "test", tree)


def test_files_get_normal_permissions(tmp_path):
    storage.write(tmp_path / "f", "test", None)
    (tmp_path / "plain").touch()
    assert (tmp_path / "f").stat().st_mode == (tmp_path / "plain").stat().st_mode
