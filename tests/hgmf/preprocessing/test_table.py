import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from hgmf.data import MultimodalData
from hgmf.preprocessing import Preprocessing

DAYS = np.array([0, 40, 13, 400, 75])
DATES = pd.Series(pd.Timestamp("2019-12-25") + pd.to_timedelta(DAYS, "D"))


def embed(train, new=None):
    """The embedding of the new samples, or else of the fitted ones, and the notes on them."""
    data = MultimodalData({"t": train})
    fitted = Preprocessing.fit(data)
    data = data if new is None else MultimodalData({"t": new}).match(data.schema)
    return fitted.embed(data)["t"].take(), fitted.notes(data)


@pytest.mark.parametrize(
    "dates",
    [
        DATES,
        DATES.dt.date,
        DATES.dt.tz_localize("Asia/Tokyo"),
        DATES.dt.strftime("%Y-%m-%d"),
        DATES.dt.strftime("%d/%m/%Y"),
        DATES.dt.strftime("%m/%d/%Y"),
        DATES.dt.strftime("%d %b %Y"),
    ],
)
def test_dates_are_embedded_as_their_days_would_be(dates):
    x, notes = embed(pd.DataFrame({"when": dates}))
    np.testing.assert_allclose(x, embed(pd.DataFrame({"when": DAYS + 18_255}))[0], atol=1e-4)
    assert not notes


def test_durations_are_numbers():
    x = embed(pd.DataFrame({"stay": pd.to_timedelta(DAYS, "h")}))[0]
    np.testing.assert_allclose(x, embed(pd.DataFrame({"stay": DAYS}))[0], atol=1e-5)


def test_a_date_may_change_its_type_and_one_that_cannot_be_read_is_named():
    train = pd.DataFrame({"when": DATES.dt.strftime("%d/%m/%Y")})
    x, (note,) = embed(train, pd.DataFrame({"when": [DATES[3], "soon"]}))
    np.testing.assert_allclose(x, [embed(train)[0][3], [0]])
    assert "'when'" in note and "not dates" in note and "'soon'" in note


@pytest.mark.parametrize(
    "words", [["2001", "2002"], ["20200101", "20200102"], ["May", "June"], ["1-2", "3-4"]]
)
def test_codes_are_not_taken_for_dates(words):
    x = embed(pd.DataFrame({"code": pd.Categorical(words)}))[0]
    assert x.sum(1).tolist() == [1, 1] and x[0] @ x[1] == 0


def test_case_and_spaces_make_no_new_category_and_an_unseen_one_is_named():
    train = pd.DataFrame({"smoker": ["yes", "Yes", "YES", "no"]})
    x, (note,) = embed(train, pd.DataFrame({"smoker": ["yEs", "No ", "never", "never"]}))
    np.testing.assert_array_equal(x, [[0, 1, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]])
    assert "'smoker'" in note and "2 of 4" in note and note.endswith("'never'")


def test_genotypes_keep_their_case():
    assert len(np.unique(embed(pd.DataFrame({"locus": ["AA", "Aa", "aa"]}))[0], axis=0)) == 3


@pytest.mark.parametrize("levels", [600, 3000])
def test_every_level_of_a_long_code_has_its_own_column_and_point(levels):
    data = MultimodalData({"t": pd.DataFrame({"code": [f"c{i % levels}" for i in range(2 * levels)]})})
    fitted = Preprocessing.fit(data)
    x, columns = fitted.embed(data)["t"].take(), sp.csr_array(fitted.columns(data)["t"].take())
    assert columns.nnz == 2 * levels and len(set(columns.indices)) == levels
    assert len({row.tobytes() for row in x}) == levels and x.shape[1] < 1100
    np.testing.assert_allclose(np.square(x).sum(1), 1, rtol=1e-5)


def test_a_column_of_identifiers_adds_nothing():
    frame = pd.DataFrame({"z": np.arange(300.0), "name": [f"n{i}" for i in range(300)]})
    assert embed(frame)[0].shape == (300, 1)


CELLS = st.sampled_from(
    [None, "", "a", "A", "2020-01-31", "9999-12-31", "31/01/2020", "1 days 00:00:00", 1.5]
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(CELLS, min_size=1, max_size=4), st.lists(CELLS, min_size=1, max_size=4))
def test_any_words_give_a_finite_embedding_that_is_the_same_alone(train, new):
    def frame(cells):
        return pd.DataFrame({"word": pd.Categorical(pd.Series(cells, dtype=object)), "z": 1.0})

    x = embed(frame(train), frame(new))[0]
    assert np.isfinite(x).all()
    np.testing.assert_array_equal(embed(frame(train), frame(new[-1:]))[0], x[-1:])
