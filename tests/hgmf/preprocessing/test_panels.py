import numpy as np
import pandas as pd
import pytest

from hgmf.data import MultimodalData
from hgmf.preprocessing import Preprocessing
from hypergraph.samples.modality import Modality


def panel(kind):
    rng = np.random.default_rng(0)
    values = rng.poisson(0.2 if kind == "counts" else 3, (30, 60)).astype(float)
    frame = pd.DataFrame(values).add_prefix("g")
    return frame.assign(g0=rng.choice(list("ab"), 30)) if kind == "table" else frame


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("kind", ["measurements", "counts", "table"])
def test_absent_columns_count_as_empty_and_are_named_with_the_unknown_ones(kind, sparse):
    frame = panel(kind)
    data = MultimodalData({"rna": frame})
    fitted = Preprocessing.fit(data)
    cohort = frame.drop(columns=["g0", "g7"]).assign(extra=1.0).iloc[:, ::-1]
    cohort = cohort.astype(pd.SparseDtype(float, 0)) if sparse else cohort
    new = MultimodalData({"rna": cohort}).match(data.schema).match(data.schema)
    blanked = MultimodalData({"rna": frame.assign(g0=np.nan, g7=np.nan)}).match(data.schema)
    np.testing.assert_allclose(
        fitted.embed(new)["rna"].take(), fitted.embed(blanked)["rna"].take(), atol=1e-6
    )
    absent, ignored = fitted.notes(new[:3])
    assert "'rna': 2 of the 60" in absent and absent.endswith("'g0', 'g7'") and ignored.endswith("'extra'")
    assert not fitted.notes(data)


def test_too_little_overlap_is_an_error():
    frame = panel("measurements")
    with pytest.raises(ValueError, match="'rna' has only 29 of its 60 fitted columns.*'g29'"):
        MultimodalData({"rna": frame.iloc[:, :29]}).match(MultimodalData({"rna": frame}).schema)


def test_an_absent_channel_has_average_summaries():
    steps = list(np.random.default_rng(0).standard_normal((8, 5, 3), dtype=np.float32))
    data = MultimodalData({"s": Modality("sequence", steps, np.arange(8), ["pulse", "heat", "air"])})
    new = MultimodalData(
        {"s": Modality("sequence", [x[:, 1:] for x in steps], np.arange(8), ["heat", "air"])}
    )
    fitted = Preprocessing.fit(data)
    whole, part = (fitted.columns(d.match(data.schema))["s"].take() for d in (data, new))
    np.testing.assert_array_equal(part, whole * (fitted.parts[0].origins != 0))
