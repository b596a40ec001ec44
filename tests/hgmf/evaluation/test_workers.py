import warnings
from types import SimpleNamespace

import joblib
import pytest

from hgmf.evaluation import workers


class Probe:
    """A trial that only warns."""

    study = SimpleNamespace(data=range(10), model=SimpleNamespace(device="cpu"))

    def run(self, condition):
        warnings.warn("said by every fit", stacklevel=1)


@pytest.mark.parametrize(("worthwhile", "pools"), [(1e9, []), (0, [3])])
def test_long_work_moves_to_every_core_and_warns_once(monkeypatch, worthwhile, pools):
    started, parallel = [], joblib.Parallel
    monkeypatch.setattr(workers, "WARM_UP_SECONDS", -1)
    monkeypatch.setattr(workers, "WORTHWHILE_SECONDS", worthwhile)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=2**50))
    monkeypatch.setattr(
        joblib, "Parallel", lambda count, **rest: started.append(count) or parallel(1, **rest)
    )
    with pytest.warns(UserWarning, match="every fit") as caught:
        finished = dict(workers.run_jobs([workers.Job(Probe())] * 6, None))
    assert sorted(finished) == list(range(6)) and started == pools and len(caught) == 1
