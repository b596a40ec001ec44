import base64
import html
import json
import os
import re
import shutil
import subprocess

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from hgmf import HGMFClassifier, HGMFRegressor, MultimodalData
from hgmf.data import hide_cells
from hgmf.report.page import write_report

MARKUP = '"><script>document.title="x"</script><b id=markup>$\\frac$ 病'
BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
SCORES = {f"Test {MARKUP}": pd.DataFrame({MARKUP: [0.875]}, [f"{MARKUP}+{MARKUP}"])}
PROBE = """<iframe src="report.html" width="1100" height="800" onload="
const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
document.querySelector('pre').textContent = JSON.stringify({
  title: page.title, text: page.body.innerText, markup: all('script, #markup').length,
  headings: all('h2').map(node => node.textContent), widths: all('img').map(node => node.naturalWidth),
  bars: all('.bar i').filter(node => node.offsetWidth).length, width: page.documentElement.scrollWidth,
  requests: this.contentWindow.performance.getEntriesByType('resource').length})"></iframe><pre></pre>"""


def samples():
    rng = np.random.default_rng(0)
    ids = [f"{MARKUP}{row}" for row in range(60)]
    signal = rng.normal(size=60)
    table = pd.DataFrame({MARKUP: signal, "ward": rng.choice([MARKUP, "b"], 60)}, ids)
    X = {MARKUP: table, "scan": pd.DataFrame(rng.normal(size=(60, 3)), ids)}
    return hide_cells(MultimodalData(X, signal), 0.2, 0)


@pytest.fixture(scope="module")
def fitted():
    data = samples()
    data = MultimodalData(data, (data.y > 0).map({True: MARKUP, False: "well"}).where(np.arange(60) > 9))
    return HGMFClassifier(k=5, random_state=0).fit(data), data


@pytest.fixture(scope="module")
def report(fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(*fitted, path, SCORES, [f"Note {MARKUP}"])
    return path


def test_it_is_one_file_that_refers_to_no_other(report):
    page = report.read_text(encoding="utf-8")
    assert os.listdir(report.parent) == ["report.html"] and not plt.get_fignums()
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    images = re.findall(r'base64,([^"]*)"', page)
    assert len(images) >= 3 and all(base64.b64decode(image).startswith(b"\x89PNG") for image in images)
    assert "<script" not in page and "&lt;script&gt;" in page


def test_the_examples_are_the_surest_and_least_sure_unlabelled_samples(fitted, report):
    sureness = fitted[0].beliefs_[:10].max(1)
    shown = re.findall(r"<b>Sample .*?(\d+)\.</b>", report.read_text(encoding="utf-8"))
    assert list(map(int, shown)) == [sureness.argmax(), sureness.argmin()]


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome")
def test_a_browser_shows_everything_and_users_text_as_text(report, tmp_path):
    shutil.copy(report, tmp_path)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    command.append("--host-resolver-rules=MAP * ~NOTFOUND")  # offline, the browser's own traffic included
    result = subprocess.run([*command, (tmp_path / "probe.html").as_uri()], capture_output=True, timeout=120)
    seen = json.loads(html.unescape(re.search(r"<pre>(.+)</pre>", result.stdout.decode(), re.S)[1]))
    assert seen["title"] == "hgmf report" and seen["markup"] == seen["requests"] == 0
    assert seen["headings"] == ["Scores", "Data", "Patterns", "Model", "Importance", "Examples"]
    assert all(text in seen["text"] for text in (f"Test {MARKUP}", f"Note {MARKUP}", f"+{MARKUP}", "0.875"))
    assert len(seen["widths"]) >= 3 and min(seen["widths"]) > 300 and seen["bars"] > 10
    assert seen["width"] <= 1100


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("regression", {"num_layers": 0}),
        ("regression", {"weighting": "qmf"}),
        ("multilabel", {"encoder": "transformer"}),
        ("multiclass", {"encoder": "published"}),
    ],
)
def test_other_tasks_and_encoders_have_reports(kind, settings, tmp_path):
    data = samples()
    y = {"multiclass": data.y > 0, "multilabel": pd.DataFrame({"a": data.y > 0, MARKUP: data.y > 1})}
    data = MultimodalData(data, y.get(kind, data.y))
    estimator = HGMFRegressor if kind == "regression" else HGMFClassifier
    quick = {"k": 4, "max_epochs": 2, "hidden_channels": 8, "num_layers": 1, "random_state": 0}
    write_report(estimator(**quick | settings).fit(data), data, tmp_path / "report.html", {})
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"The task is {kind}" in page and page.count("<article>") == 2 and "<script" not in page
    assert ('alt="Modality weights"' in page) == ("weighting" in settings)
    assert ('alt="Training"' in page) == ("num_layers" not in settings)


def test_other_samples_are_refused_and_the_old_report_stays(fitted, tmp_path):
    model, data = fitted
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="in the same order"):
        write_report(model, data[::-1], path, {})
    assert path.read_text() == "old"


def test_the_model_knows_which_labels_it_saw_and_scores_may_be_plain(tmp_path):
    data, path = samples(), tmp_path / "report.html"
    model = HGMFRegressor(k=4, random_state=0)
    model.fit(data, data.y.where(np.arange(60) > 1), validation=np.arange(60) > 50)
    write_report(model, data.modalities, path, {"Test": {"error": 0.125}}, "One note.")
    page = path.read_text(encoding="utf-8")
    assert sorted(re.findall(r"<b>Sample .*?(\d+)\.</b>", page)) == ["0", "1"]
    assert "with a label" not in page and "0.125" in page and ">One note.<" in page
    with pytest.raises(ValueError, match="must be a DataFrame"):
        write_report(model, data, path, {"error": 0.125})
