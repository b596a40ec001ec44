"""What each part of the default model is worth: the yardstick's cases with one part switched off.

HGMF_DATA=DIR python benchmarks/ablations.py {multiview,tables,graphs} [--seeds N...]
"""

import argparse
import json
import sys
import warnings
from functools import partial
from pathlib import Path
from unittest.mock import patch

import common
import numpy as np

import hgmf
from hgmf import HGMFClassifier, Priors

YARDSTICK = Path(__file__).with_name("yardstick")
sys.path.insert(0, str(YARDSTICK))

import cases  # noqa: E402
from fields import graphs, tables  # noqa: E402

PLAIN_MEANS = {"priors": Priors(attention=False, edge_weights=(0.0, 0.0, 0.0, 0.0))}
ABLATIONS = {
    "multiview": {
        "no graph": {"num_layers": 0},
        "no self-training": {"priors": Priors(self_training=None)},
        "neither": {"num_layers": 0, "priors": Priors(self_training=None)},
        "no whitening": {"priors": Priors(whitening=False)},
        "plain means": PLAIN_MEANS,
    },
    "tables": {
        "no sparse source": {"priors": Priors(sparse_shares=(0.0, 0.0))},
        "no trees": {"priors": Priors(tree_share=0.0)},
        "kernel alone": {"encoder": "kernel"},
    },
    "graphs": {"plain means": PLAIN_MEANS, "no diffusion source": {"priors": Priors(link_share=0.0)}},
}


def scores(field: str, seed: int, settings: dict) -> list[float]:
    """The score of each case of a field. Multi-view cases have a tenth of their labels."""
    if field == "multiview":
        loaded = [cases.load(name, 0.1, seed) for name in cases.SUITE]
        models = (
            HGMFClassifier(random_state=seed, **settings).fit(case.X, case.visible_y) for case in loaded
        )
        return [case.score(model.beliefs_[case.test]) for case, model in zip(loaded, models)]
    module, names = (
        {"tables": tables, "graphs": graphs}[field],
        json.loads((YARDSTICK / "fields.json").read_text()),
    )
    with patch.object(hgmf, "HGMFClassifier", partial(HGMFClassifier, **settings)):
        return [module.ours(module.load(name, seed, cases.DATA), seed) for name in names[field]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("field", choices=ABLATIONS)
    parser.add_argument("--seeds", type=int, nargs="+", default=cases.SEEDS)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    variants = {"default": {}} | ABLATIONS[args.field]
    means = {
        name: np.array([np.mean(scores(args.field, s, own)) for s in args.seeds])
        for name, own in variants.items()
    }
    rows = {name: {"Score": list(own), "Change": list(own - means["default"])} for name, own in means.items()}
    print(common.table(rows, args.field, digits=2))
