import base64
import json
import os
import re
import shutil
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

from hgmf import HGMFClassifier, HGMFClusterer, HGMFRegressor, HGMFSurvival, MultimodalData, load
from hgmf.data import hide_cells
from hgmf.evaluation import assess
from hgmf.report import listing, supervised, write_report

MARKUP = '"></script><script>document.title="x"</script><b id=markup>$\\frac$ 病'
BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
SCORES = {f"Test {MARKUP}": pd.DataFrame({MARKUP: [0.875]}, [f"{MARKUP}+{MARKUP}"])}


def samples():
    rng = np.random.default_rng(0)
    ids = [f"{MARKUP}{row}" for row in range(60)]
    signal = rng.normal(size=60)
    table = pd.DataFrame({MARKUP: signal + 120.5, "ward": rng.choice([MARKUP, "b"], 60)}, ids)
    X = {MARKUP: table, "scan": pd.DataFrame(rng.normal(size=(60, 3)), ids)}
    return hide_cells(MultimodalData(X, signal), 0.2, 0)


def written(model, data, tmp_path, *arguments, **options):
    write_report(model, data, tmp_path / "report.html", *arguments, **options)
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def listed(page):
    """The table of samples by id, and the details of the first of them."""
    found = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    return pd.DataFrame(found["rows"], columns=found["columns"]).set_index("id"), found["details"]


@pytest.fixture(scope="module")
def fitted():
    data = samples()
    data = MultimodalData(data, (data.y > 0).map({True: MARKUP, False: "well"}).where(np.arange(60) > 9))
    return HGMFClassifier(k=5, random_state=0).fit(data), data


@pytest.fixture(scope="module")
def assessment(fitted):
    return assess(*fitted, folds=2, n_jobs=1)


@pytest.fixture(scope="module")
def report(fitted, assessment, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(*fitted, path, SCORES, [f"Note {MARKUP}"], assessment=assessment)
    return path


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if BROWSER is None:
        pytest.skip("needs Chromium or Chrome")
    with api.sync_playwright() as driver:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]  # the browser's own traffic included
        yield driver.chromium.launch(executable_path=BROWSER, args=offline)


@pytest.fixture
def tab(browser, report):
    tab, problems = browser.new_page(viewport={"width": 1100, "height": 800}), []
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("console", lambda message: problems.append(message.text))
    tab.goto(report.as_uri())
    yield tab
    assert not problems


def test_it_is_one_file_that_refers_to_no_other(report):
    page = report.read_text(encoding="utf-8")
    assert os.listdir(report.parent) == ["report.html"] and not plt.get_fignums()
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    images = [base64.b64decode(image).decode() for image in re.findall(r'base64,([^"]*)"', page)]
    assert len(images) >= 3 and all("<svg" in image and "<script" not in image for image in images)
    assert "病" in images[0] and page.count("<script") == 2 and "&lt;script&gt;" in page


def test_it_opens_with_the_score_its_interval_and_the_baseline(report, assessment):
    opening = re.search(r'id="summary">(.*?)</section>', report.read_text(encoding="utf-8"), re.S)[1]
    overall = assessment.scores.iloc[0]
    assert f"accuracy is {overall['accuracy']:.3f}" in opening and "learnt from 50 labels" in opening
    assert f"{overall['accuracy_low']:.3f} to {overall['accuracy_high']:.3f}" in opening
    assert all(verdict in opening for verdict in assessment.verdicts[:2])


def test_the_matrix_and_the_wrong_samples_are_those_of_the_scores(report, assessment):
    page, scored = report.read_text(encoding="utf-8"), assessment.predictions
    counts = list(map(int, re.findall(r'<td style="background[^>]*>(\d+)<', page)))
    assert counts == confusion_matrix(scored["label"], scored["prediction"]).ravel().tolist()
    table, details = listed(page)
    wrong = scored.index[scored["label"] != scored["prediction"]]
    assert len(wrong) and set(table.index[: len(wrong)]) == set(wrong)
    assert table["status"].iloc[len(wrong)] == "doubtful" and len(details) == len(table) == 60


def test_a_listed_sample_has_the_reasons_and_neighbours_of_explain(fitted, report):
    table, details = listed(report.read_text(encoding="utf-8"))
    why = fitted[0].explain(3)
    modalities, _, neighbours = (rows for *_, rows in details[table.index.get_loc(why.sample)]["tables"])
    assert dict(modalities) == pytest.approx(why.modalities["contribution"].to_dict(), abs=1e-3)
    assert [row[0] for row in neighbours] == why.neighbours.index[:6].tolist()


def test_a_browser_shows_everything_and_users_text_as_text(tab):
    assert tab.title() == "hgmf report" and not tab.locator("#markup").count()
    assert tab.evaluate("performance.getEntriesByType('resource').length") == 0
    headings = ["Scores", "Errors", "Samples", "Map", "Importance", "Data", "Model"]
    assert tab.locator("h2").all_inner_texts() == headings
    text = tab.inner_text("body")
    assert all(part in text for part in (f"Test {MARKUP}", f"Note {MARKUP}", f"+{MARKUP}", "0.875"))
    widths = tab.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth)")
    assert len(widths) >= 3 and min(widths) > 300
    assert tab.evaluate("document.documentElement.scrollWidth") <= 1100


def test_samples_are_searched_sorted_and_opened(tab):
    tab.click(".sort:text('doubt')")
    doubts = list(map(float, tab.locator(".sample td:nth-child(4)").all_inner_texts()))
    assert len(doubts) == 60 and doubts == sorted(doubts)
    tab.fill("#search", "病37 ")
    tab.click(".sample")
    assert tab.locator(".sample").count() == 1 and f"Sample {MARKUP}37." in tab.inner_text(".detail")
    neighbour = tab.locator(".detail button").first
    name = neighbour.get_attribute("title")
    neighbour.click()
    assert (
        f"Sample {name}." in tab.locator(".detail").first.inner_text() and not tab.locator("#markup").count()
    )


def test_a_matrix_of_many_long_names_fits_a_printed_page(browser, tmp_path):
    classes = np.arange(72) % 12
    x = np.random.default_rng(0).normal(np.eye(12)[classes], 0.1)
    data = MultimodalData({"a": x}, [f"Adenocarcinoma_subtype_{c}" for c in classes])
    written(HGMFClassifier(num_layers=0, random_state=0).fit(data), data, tmp_path, assessment=False)
    tab = browser.new_page(viewport={"width": 700, "height": 1000})
    tab.goto((tmp_path / "report.html").as_uri())
    tab.emulate_media(media="print")
    box = tab.locator(".matrix").bounding_box()
    assert box["width"] <= 700 and box["height"] < 650


def test_print_cuts_nothing_off(tab):
    tab.set_viewport_size({"width": 700, "height": 1000})
    tab.emulate_media(media="print")
    assert tab.eval_on_selector_all(
        "td, th, img", "all => all.every(c => c.getBoundingClientRect().right <= 701)"
    )
    assert tab.eval_on_selector("#samples", "box => box.scrollHeight == box.clientHeight")
    assert (
        tab.eval_on_selector_all(
            ".bar i", "all => all.filter(bar => bar.clientTop && bar.offsetWidth).length"
        )
        > 9
    )


@pytest.mark.parametrize(
    ("kind", "settings", "chart"),
    [
        ("regression", {"num_layers": 0}, "Residuals"),
        ("regression", {"weighting": "qmf", "encoder": "factor"}, "Residuals"),
        ("multi-label classification", {"encoder": "transformer"}, "false alarms"),
        ("classification", {"encoder": "published"}, "Confusion matrix"),
        ("survival", {}, "Kaplan-Meier"),
    ],
)
def test_other_tasks_and_encoders_have_reports(kind, settings, chart, tmp_path):
    data = samples()
    estimator, y = {
        "regression": (HGMFRegressor, data.y),
        "classification": (HGMFClassifier, data.y > 0),
        "multi-label classification": (HGMFClassifier, pd.DataFrame({"a": data.y > 0, MARKUP: data.y > 1})),
        "survival": (HGMFSurvival, pd.DataFrame({"time": np.exp(data.y), "event": np.arange(60) % 4 > 0})),
    }[kind]
    quick = {"k": 4, "max_epochs": 2, "hidden_channels": 8, "num_layers": 1, "random_state": 0}
    model = estimator(**quick | settings).fit(data, y)
    page = written(model, data, tmp_path, {})
    table, details = listed(page)
    assert f"The task is {kind}," in page and chart in page and page.count("<script") == 2
    assert len(details) == 60 and all(one["tables"] for one in details) and (table["label"] != "").all()
    assert ('alt="Modality weights"' in page) == ("weighting" in settings)
    assert ('alt="Training"' in page) == any("validation_loss" in epoch for epoch in model.history_)


@pytest.mark.parametrize("count", [1, 2])
def test_a_clusterer_has_a_report(count, tmp_path):
    data = samples()
    model = HGMFClusterer(count, random_state=0).fit(data)
    page = written(model, data, tmp_path)
    table, details = listed(page)
    assert model.summary()[0] in page and table["cluster"].to_dict() == model.labels_.to_dict()
    assert all(one["tables"][-1][0] == "Nearest neighbours" for one in details)


def test_what_has_no_room_is_left_out_and_the_page_says_so(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr(supervised, "MAX_LISTED", 8)
    monkeypatch.setattr(listing, "INDEX_BYTES", 4000)
    page = written(*fitted, tmp_path, assessment=False)
    table, details = listed(page)
    assert len(details) == 8 < len(table) < 60 and set(table["status"][:8]) >= {"wrong", "doubtful"}
    assert "8 of 60 samples are listed" in page and f"finds {len(table) - 8} of the other 52" in page


def test_by_default_it_scores_the_labels_and_groups_that_fit_had(tmp_path):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 4)
    X = {"a": rng.normal(size=(20, 8))[groups] + 0.05 * rng.normal(size=(80, 8))}
    y = np.where(groups < 18, groups % 2, np.nan)
    model = HGMFClassifier(num_layers=1, random_state=0).fit(X, y, groups=groups)
    page = written(model, MultimodalData(X, groups % 2), tmp_path)
    assert "On 72 samples" in page and "8 more were hidden" in page
    assert float(re.search(r"accuracy is (\d\.\d+)", page)[1]) < 0.8


def test_other_samples_are_refused_and_the_old_report_stays(fitted, tmp_path):
    model, data = fitted
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="in the same order"):
        write_report(model, data[::-1], path, {})
    assert path.read_text() == "old"


def test_the_model_knows_which_labels_it_saw_and_scores_may_be_plain(tmp_path):
    data = samples()
    model = HGMFRegressor(k=4, random_state=0)
    model.fit(data, data.y.where(np.arange(60) > 1), validation=np.arange(60) > 50)
    page = written(model, data.modalities, tmp_path, {"Test": {"error": 0.125}}, "One note.")
    assert set(listed(page)[0].query("label == ''").index) == {0, 1}
    assert "learnt from 58 labels." in page and "0.125" in page and ">One note.<" in page
    with pytest.raises(ValueError, match="must be a DataFrame"):
        written(model, data, tmp_path, {"error": 0.125})


def test_the_refits_have_the_weights_that_fit_had_also_after_loading(tmp_path):
    x = np.random.default_rng(0).normal(size=(90, 1))
    trusted = np.arange(90) % 3 == 0
    y = (x[:, 0] > 0) == trusted  # Two thirds of the labels are the wrong way round.
    model = HGMFClassifier(num_layers=0, random_state=0)
    model.fit({"a": x}, y, sample_weight=np.where(trusted, 1, 1e-3)).save(tmp_path / "model.hgmf")
    page = written(load(tmp_path / "model.hgmf"), {"a": x}, tmp_path)
    assert float(re.search(r"accuracy is (\d\.\d+)", page)[1]) == pytest.approx(1 / 3, abs=0.08)


def test_with_a_threshold_the_errors_are_still_those_of_the_scores(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 3))
    data = MultimodalData({"a": x}, x[:, 0] + rng.normal(size=120) > 0)
    model = HGMFClassifier(num_layers=0, sensitivity=0.9, random_state=0).fit(data)
    scored = assess(model, data, [], folds=3, n_jobs=1)
    decided = scored.predictions
    assert (model.task_.decisions(scored.beliefs.to_numpy()) != decided["prediction"]).any()
    table = listed(written(model, data, tmp_path, assessment=scored))[0]
    assert set(table.query("status == 'wrong'").index) == set(decided.query("label != prediction").index)


def test_on_random_labels_it_says_that_all_may_be_noise(report, tmp_path):
    rng = np.random.default_rng(0)
    data = MultimodalData({"a": rng.normal(size=(60, 3))}, 1e-3 * rng.normal(size=60))
    model = HGMFRegressor(num_layers=0, random_state=0).fit(data)
    scored = assess(model, data, [], folds=2, n_jobs=1)
    page = written(model, data, tmp_path, assessment=scored)
    assert "may be noise" in page and "may be noise" not in report.read_text(encoding="utf-8")
    assert float(re.search(r"mae is ([\d.]+)", page)[1]) == pytest.approx(scored.scores["mae"][0], rel=0.01)


def test_a_prediction_that_has_seen_its_label_is_not_judged(fitted, tmp_path, monkeypatch):
    model, data = fitted
    held_out = np.where(np.arange(60)[:, None] < 40, np.nan, model.results_.held_out)
    monkeypatch.setattr(model, "results_", replace(model.results_, held_out=held_out))
    monkeypatch.setattr(model.task_, "calibration", None)  # Both are as in a format 1 file.
    page = written(model, data, tmp_path, assessment=False)
    assert "For 20 samples, each predicted without" in page and "For 30 samples the model holds no" in page
    assert "No prediction here has seen" not in page and (listed(page)[0]["label"] != "").sum() == 50


def test_large_numbers_keep_their_digits():
    assert listing.detail("", ("", [""], [[12345678.25]]))["tables"][0][2] == [[12345678.25]]
