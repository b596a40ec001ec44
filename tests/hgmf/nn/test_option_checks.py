import numpy as np
import pytest

from hgmf import HGMFClassifier

X, Y = {"a": np.eye(6), "b": np.eye(6)[::-1]}, [0, 1] * 3
SETTINGS = {
    "dicmor": {"encoder": "factor", "recovery": "dicmor"},
    "qmf": {"encoder": "factor", "weighting": "qmf"},
    "transformer": {"encoder": "transformer"},
    "grounding": {"grounding": "self-supervised"},
}


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [
        ("dicmor", "flow", "no"),
        ("dicmor", "couplings", -1),
        ("dicmor", "steps", 1.5),
        ("dicmor", "flow_weight", -1),
        ("dicmor", "dropout", 1),
        ("qmf", "ranking_weight", np.nan),
        ("qmf", "margin", "false"),
        ("transformer", "masks", "off"),
        ("grounding", "channels", 2.5),
        ("grounding", "align_weight", "1"),
    ],
)
def test_a_bad_value_is_refused_by_name(method, option, value):
    model = HGMFClassifier(**SETTINGS[method], method_options={method: {option: value}})
    with pytest.raises(ValueError, match=f"{method}: {option} must be .*, not {value!r}"):
        model.fit(X, Y, text={0: "a"} if method == "grounding" else None)
