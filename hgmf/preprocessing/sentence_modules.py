"""What a sentence-transformers model prescribes around its encoder: a prompt, a pooling and dense layers."""

import json
import re
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn

from hypergraph.extras import require

# These are trained with a prefix that their files do not state. Their authors advise this one for features.
E5 = re.compile(r"(^|[/\\_-])e5-(small|base|large)(?!.*instruct)", re.IGNORECASE)
E5_PREFIX = "query: "
BGE = re.compile(
    r"(^|[/\\_-])bge-(small|base|large|m3)", re.IGNORECASE
)  # for a copy without its pooling files
ACTIVATIONS = {"Identity": nn.Identity, "Tanh": nn.Tanh, "ReLU": nn.ReLU, "GELU": nn.GELU}


def prescribed_prefix(model: str) -> str:
    """What goes before every text."""
    config = _read(model, "config_sentence_transformers.json") or {}
    prompt = (config.get("prompts") or {}).get(config.get("default_prompt_name"))
    return prompt or (E5_PREFIX if E5.search(model) else "")


def prescribed_pooling(model: str) -> str | None:
    """The name of the pooling, if the model states one."""
    folder = next(iter(_folders(model, "Pooling")), "1_Pooling")
    config = _read(model, f"{folder}/config.json") or {}
    modes = [key.split("_")[2] for key, on in config.items() if key.startswith("pooling_mode_") and on]
    return config.get("pooling_mode") or "+".join(modes) or ("cls" if BGE.search(model) else None)


def dense_folders(model: str) -> list[str]:
    """Where the dense layers are that follow the pooling."""
    return _folders(model, "Dense")


def load_dense(model: str, folder: str) -> nn.Module:
    """One dense layer and its activation."""
    config, path = _read(model, f"{folder}/config.json"), _find(model, f"{folder}/model.safetensors")
    activation = config and ACTIVATIONS.get(config["activation_function"].rpartition(".")[2])
    if not activation or path is None:
        raise ValueError(f"cannot load {folder} of {model!r}: it needs safetensors and a usual activation")
    weights = {name.removeprefix("linear."): weight for name, weight in load_file(path).items()}
    with torch.random.fork_rng([]):
        linear = nn.Linear(config["in_features"], config["out_features"], bias="bias" in weights)
    linear.load_state_dict(weights)
    return nn.Sequential(linear, activation())


def _folders(model: str, kind: str) -> list[str]:
    return [module["path"] for module in _read(model, "modules.json") or [] if module["type"].endswith(kind)]


def _read(model: str, name: str) -> Any:
    path = _find(model, name)
    return path and json.loads(Path(path).read_bytes())


def _find(model: str, name: str) -> str | None:
    try:
        return require("transformers.utils", extra="pretrained").cached_file(model, name)
    except OSError:
        return None
