"""One versioned, checksummed file for a tree of plain values and arrays. Nothing is pickled."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from hypergraph.files.atomic import atomic_path

VERSION = 2


def write(path: str | os.PathLike[str], kind: str, tree: Any) -> None:
    """Saves a tree atomically, as safetensors with a JSON header.

    Args:
        path: The file to write.
        kind: What the file holds, such as ``"graph"``. :func:`read` checks it.
        tree: Nested dicts with text keys, lists and tuples of None, bool, int, float, str, NumPy arrays
            and tensors. NumPy scalars come back as Python scalars, and tensors on the CPU.
    """
    tensors: dict[str, torch.Tensor] = {}
    layout = json.dumps(_encode(tree, tensors))
    header = {
        "hgmf": str(VERSION),
        "kind": kind,
        "checksum": _checksum(layout, tensors),
    }
    tensors["layout"] = torch.frombuffer(bytearray(layout, "ascii"), dtype=torch.uint8)
    with atomic_path(path) as temporary:
        save_file(tensors, temporary, header)


def read(path: str | os.PathLike[str], kind: str, upgrade: Callable[[Any], Any] | None = None) -> Any:
    """Loads the tree that :func:`write` saved.

    Args:
        path: The file.
        kind: What it must hold.
        upgrade: A pure function that brings a tree of format 1 to the current format.

    Raises:
        ValueError: If the file is absent, damaged, foreign, from a newer version or of another kind.
    """
    if not Path(path).is_file():
        raise ValueError(f"{path}: no such file")
    try:
        with safe_open(path, "pt") as file:
            header = file.metadata() or {}
            _check_header(path, header, kind)
            layout = file.get_tensor("layout").numpy().tobytes().decode("ascii", "replace")
            # Copied, so that the tree outlives the file's memory map.
            tensors = {name: file.get_tensor(name).clone() for name in set(file.keys()) - {"layout"}}
    except SafetensorError as error:
        raise ValueError(f"{path} is truncated or is not an hgmf {kind} file") from error
    if header.get("checksum") != _checksum(layout, tensors):
        raise ValueError(f"{path} is damaged: its checksum does not match")
    tree = _decode(json.loads(layout), tensors)
    return upgrade(tree) if upgrade and header["hgmf"] == "1" else tree


def _check_header(path: str | os.PathLike[str], header: dict[str, str], kind: str) -> None:
    version = header.get("hgmf", "")
    if not version.isdecimal():
        raise ValueError(f"{path} is not an hgmf {kind} file")
    if int(version) > VERSION:
        raise ValueError(f"{path} was written by a newer hgmf (file format {version}); upgrade to read it")
    if header.get("kind") != kind:
        raise ValueError(f"{path} holds a {header.get('kind')}, not a {kind}")


def _checksum(layout: str, tensors: dict[str, torch.Tensor]) -> str:
    digest = hashlib.sha256(layout.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
        if tensor.numel():
            digest.update(tensor.as_strided([tensor.numel()], [1]).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _encode(node: Any, tensors: dict[str, torch.Tensor]) -> Any:
    """Turns a tree into JSON, in which each container is ``[tag, content]``, and fills ``tensors``."""
    name = str(len(tensors))
    match node:
        case np.generic():
            return _encode(node.item(), tensors)
        case None | bool() | int() | float() | str():
            return node
        case dict() if all(isinstance(key, str) for key in node):
            return ["dict", {key: _encode(value, tensors) for key, value in node.items()}]
        case list() | tuple():
            return ["list" if isinstance(node, list) else "tuple", [_encode(item, tensors) for item in node]]
        case np.ndarray() if node.dtype.kind in "OU":
            return ["text", [_encode(node.ravel().tolist(), tensors), node.dtype.str, node.shape]]
        case np.ndarray():
            tensors[name] = torch.from_numpy(np.array(node, order="C"))
            return ["array", name]
        case torch.Tensor():
            # Copied, because safetensors refuses tensors that share memory.
            tensors[name] = node.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
            return ["tensor", name]
    raise ValueError(f"cannot save this {type(node).__name__}: only plain values, arrays and text keys")


def _decode(node: Any, tensors: dict[str, torch.Tensor]) -> Any:
    match node:
        case ["dict", items]:
            return {key: _decode(value, tensors) for key, value in items.items()}
        case ["list", items]:
            return [_decode(item, tensors) for item in items]
        case ["tuple", items]:
            return tuple(_decode(item, tensors) for item in items)
        case ["text", [items, dtype, shape]]:
            return np.array(_decode(items, tensors), dtype=dtype).reshape(shape)
        case ["array", name]:
            return tensors[name].numpy()
        case ["tensor", name]:
            return tensors[name]
    return node
