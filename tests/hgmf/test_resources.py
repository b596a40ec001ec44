import json
import subprocess
import sys
from pathlib import Path

import pytest

SAMPLES = 30_000
SCRIPT = f"""
import json, resource, sys
import numpy as np
from hgmf import HGMFClassifier

facts = {{"faiss on import": "faiss" in sys.modules}}
x = np.random.default_rng(0).normal(size=({SAMPLES}, 2))
y = np.where(np.arange(len(x)) < 100, x[:, 0] > 0, np.nan)
unit = 1 if sys.platform == "darwin" else 1024
for rows in (200, len(x)):
    HGMFClassifier(k=3, num_layers=1, random_state=0).fit({{"a": x[:rows]}}, y[:rows])
    facts[rows] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
facts["numba pools"] = [name for name in sys.modules if name.endswith(("omppool", "tbbpool"))]
print(json.dumps(facts))
"""


@pytest.fixture(scope="module")
def facts():
    """What a new process finds as it fits a few samples, and then many."""
    pytest.importorskip("resource")
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, check=True)
    return json.loads(done.stdout)


def test_faiss_loads_late_and_no_openmp_runtime_is_added(facts):
    assert not facts["faiss on import"] and facts["numba pools"] == []


def test_no_source_file_overrides_the_openmp_check():
    """scikit-learn sets the variable as it is imported, so the environment cannot show this."""
    root = Path(__file__).parents[2]
    sources = [path for package in ("hgmf", "hypergraph") for path in (root / package).rglob("*.py")]
    assert sources and not [path for path in sources if b"KMP_DUPLICATE_LIB_OK" in path.read_bytes()]


def test_a_fit_needs_less_than_a_byte_for_each_pair_of_samples(facts):
    assert facts[str(SAMPLES)] - facts["200"] < SAMPLES**2
