"""Models of file format 1, in today's form. The numbers here are the constants that format 1 relied on."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.saving.upgrade_preprocessing import upgrade_preprocessing
from hypergraph.files.upgrade import upgrade_graph

Tree = dict[str, Any]
Arrays = dict[str, Tensor]

# The options that shape a stage or its predictions. The rest acted in training alone.
STAGE_OPTIONS: dict[str, Tree] = {
    "qmf": {
        "typicality": True,
        "offset": 0.5,
        "min_weight": 0.01,
        "min_best": 0.5,
        "power": 2,
        "max_likeness": 0.5,
    },
    "dicmor": {"flow": True, "decoder": True, "couplings": 2, "blocks": 1, "steps": 4}
    | {"heads": 2, "reduction": 16, "neighbours": 12},
    "transformer": {"num_layers": 3, "heads": None, "max_tokens": 32, "unimodal_weight": 1.0}
    | {"masks": True, "fusion_layer": None, "frequencies": 8},
    "grounding": {"channels": 128, "explain_weight": 1.0},
}


def upgrade(tree: Tree) -> Tree:
    """Maps the tree of a format 1 model file to that of format 2."""
    old, fitted, settings = tree["model"], tree["fitted"], tree["settings"]
    weights, published = old["weights"], settings["encoder"] == "published"
    task = _task(tree["targets"], _under("task.", weights))
    encoder, core = _under("encoder.", weights), _under("core.", weights)
    closed_form = settings["encoder"] != "custom" and "ridges.0.landmarks" in encoder
    if closed_form:
        source = _kernel_source(encoder)
    else:
        given = settings["method_options"] or {}
        options = {method: defaults | given.get(method, {}) for method, defaults in STAGE_OPTIONS.items()}
        old = old | {"memory": old["memory"] | {"options": options}}
        source = _neural_source("outer_product" if published else "neural", encoder, core, old, task)
    if published and settings["num_layers"]:
        options = (settings["method_options"] or {}).get("published", {})
        ones = torch.ones_like(core["hidden"][:, 0])
        core_part = _part(
            "published", {"activation": "sigmoid"} | options, core | {"centre": 0 * ones, "scale": ones}
        )
    else:
        core_part = _evidence_core(core, len(old["preprocessing"]["parts"]), closed_form)
    results = {name: fitted[f"{name}_"] for name in ("beliefs", "held_out", "labelled")}
    return {
        "estimator": tree["estimator"],
        "settings": settings,
        "ids": tree["ids"],
        "task": task,
        "fitted": {name: fitted[name] for name in ("schema_", "history_", "seed_")} | {"notes_": []},
        "results": results | {"unfamiliar": np.zeros_like(results["labelled"])},
        "model": {
            "kind": "published" if published else "default",
            "preprocessing": upgrade_preprocessing(old["preprocessing"], fitted["schema_"]),
            "sources": [source],
            "core": core_part,
            "graph": old["graph"] and upgrade_graph(old["graph"]),
        },
    }


def _task(targets: Tree, arrays: Arrays) -> Tree:
    config = {name: targets[name] for name in ("names", "shift", "scale")}
    config |= {"channels": len(targets["names"]), "num_classes": 7, "vote_share": 2 / 3}
    return _part(targets["kind"], config, arrays)


def _kernel_source(encoder: Arrays) -> Tree:
    curves = bool(encoder["shapes.quantiles"].numel())
    arrays = {key: value for key, value in encoder.items() if not key.startswith(("task.", "shapes."))}
    arrays |= {
        key.replace("linear", "inverse_length"): torch.tensor(0.7) for key in arrays if "linear" in key
    }
    arrays |= _prefixed("curves.", _under("shapes.", encoder)) if curves else {}
    return _part("kernel", {"presence_weight": 2.0, "curves": curves}, arrays)


def _neural_source(kind: str, encoder: Arrays, core: Arrays, old: Tree, task: Tree) -> Tree:
    mean = core.get("mean", torch.ones(task["config"]["channels"]))
    centre = {"multiclass": mean.clamp(min=1e-6).log(), "multilabel": mean.logit(1e-6), "regression": mean}
    sharpness = torch.tensor(1.0 if task["kind"] == "regression" else 6.0)
    arrays = _prefixed("encoders.0.", encoder) | {"centre": centre[task["kind"]], "sharpness": sharpness}
    config = {"num_rows": old["num_rows"], "memories": [old["memory"]], "num_heads": 0}
    return _part(kind, config | {"inputs": ["own"] * len(old["preprocessing"]["parts"])}, arrays)


def _evidence_core(core: Arrays, num_modalities: int, closed_form: bool) -> Tree:
    """Works out the last layer's weights. Features were not read, so what belongs to them is zero."""
    last = max(int(key.split(".")[1]) for key in core if key.startswith("layers."))
    layer, channels, nothing = _under(f"layers.{last}.", core), len(core["mean"]), torch.empty(0)
    scale = layer["scale"].exp()
    shares = (15 * layer["usual_shares"]).expm1().clamp(min=0.1).log() / 15 + 0.3 * layer["shares"]
    shares = F.softplus(shares, beta=15) * layer["sharpness"] * scale
    terms = shares[:, None] * layer["usual_weights"] * (layer["spreads"] * layer["weights"]).exp()
    discount, growth = 0.3 * layer["exponents"] + torch.tensor([0.2, 0.3])
    gates = scale * (layer["usual_gates"] + 0.3 * layer["gates"]) if "gates" in layer else torch.zeros(3)

    shapes = {"weights.att": (4, 1, channels + 1), "weights.att_offset": (num_modalities, 4, 1, channels + 1)}
    shapes["lin_edge.weight"] = (1, 4 + num_modalities)
    conv = {key: torch.zeros(shape) for key, shape in shapes.items()} | _under("conv.", layer)
    conv = {key: F.pad(value, (0, 2 if "lin_edge" in key else channels)) for key, value in conv.items()}
    sent = core["states"].reshape(-1, 3 * channels + 1)
    arrays = {name: core[name] for name in ("mean", "intercept", "hubness", "reliability")} | {
        "terms": F.pad(terms, (0, 0, 0, 2 - len(terms)))[None],
        "discount": discount[None],
        "gates": torch.cat([gates[:1], torch.zeros(1), gates[1:]])[None],
        "growth": growth[None],
        "term_modality": torch.tensor([*range(num_modalities if closed_form else 0), -1]),
        "sent": torch.cat([F.pad(sent[:, : channels + 1], (0, channels)), sent[:, channels + 1 :]], 1)[None],
        "features": torch.zeros(len(sent), 1),
        "edge_weights": torch.tensor([-2.0, 0.0, -0.5, 0.0]),
        "feature_map.centre": torch.zeros(1),
        "feature_map.scale": torch.zeros(1),
        "feature_map.projection": nothing,
    }
    return _part(
        "evidence", {"embed_features": not closed_form}, arrays | _prefixed("attention.0.conv.", conv)
    )


def _part(kind: str, config: Tree, arrays: Arrays) -> Tree:
    return {"kind": kind, "version": 1, "config": config, "arrays": arrays}


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {key.removeprefix(prefix): value for key, value in arrays.items() if key.startswith(prefix)}


def _prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + key: value for key, value in arrays.items()}
