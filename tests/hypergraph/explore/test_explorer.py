import pytest

pytest.importorskip("ipywidgets")


def shown(explorer):
    return [button.description for button in explorer.members]


def test_filtering_stepping_and_going_back(clinic):
    explorer = clinic.explore("r")
    assert shown(explorer) == ["q (ill)", "s (well)"] and explorer.back.disabled
    explorer.block.label = "b"
    assert shown(explorer) == ["s (well)"] and "has a+b, distance 0.321" in explorer.members[0].tooltip
    explorer.members[0].click()
    assert (explorer.sample.value, explorer.block.label, shown(explorer)) == ("s", "b", ["r (well)"])
    explorer.sample.value = "p"
    assert (explorer.block.label, shown(explorer)) == ("all", ["q (ill)"])
    explorer.back.click()
    explorer.back.click()
    assert explorer.sample.value == "r" and explorer.back.disabled


def test_an_unknown_id_is_reported_and_text_is_escaped(hostile):
    explorer = hostile.explore()
    _, heading, rows = explorer.widget.children
    assert "&lt;img" in heading.value and "&lt;script" in rows.children[0].value
    explorer.sample.value = "<nobody>"
    assert "no sample" in heading.value and "<" not in heading.value


def test_going_back_twice_at_once_stops_at_the_start(clinic):
    explorer = clinic.explore("r")
    explorer.members[0].click()
    explorer.back.click()
    explorer.back.click()
    explorer.members[1].click()
    assert explorer.sample.value == "s"


def test_back_restores_the_filter_and_after_a_wrong_id_skips_nothing(clinic):
    explorer = clinic.explore("r")
    explorer.block.label = "b"
    explorer.sample.value = " p "
    assert (explorer.sample.value, explorer.block.label) == ("p", "all")
    explorer.sample.value = "nobody"
    explorer.back.click()
    assert explorer.sample.value == "p"
    explorer.back.click()
    assert (explorer.sample.value, explorer.block.label, shown(explorer)) == ("r", "b", ["s (well)"])
