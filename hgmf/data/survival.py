"""Recognise and code the time and event columns of a survival study."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from hgmf.data.schema import name_some
from hypergraph.samples.conversion import as_text

_ENDPOINTS = {"os", "pfs", "dfs", "dss", "rfs", "efs", "pfi", "dfi", "mfs", "dmfs"}
_TIME_WORDS = {"time", "times", "futime", "lenfol", "duration", "days", "weeks", "months", "years", "tte"}
_TIME_WORDS |= {"survival", "survtime", "rfstime", "followup"}
_EVENT_WORDS = {"event", "events", "status", "fstat", "fustat", "death", "dead", "died", "deceased"}
_EVENT_WORDS |= {"cens", "censor", "censored", "censoring", "relapse", "recurrence"}
_QUALIFIERS = {"to", "of", "in", "at", "last", "overall", "follow", "up", "fu", "vital", "surv", "observed"}
_QUALIFIERS |= {"free", "disease", "progression", "indicator", "occurred", "is"}
_EVENTS = {
    **dict.fromkeys(["1", "true", "yes", "dead", "deceased", "died", "death", "event"], 1.0),
    **dict.fromkeys(["0", "false", "no", "alive", "living", "censored"], 0.0),
}


def find_survival(*frames: pd.DataFrame) -> list[tuple[str, str]]:
    """Return the pairs of columns that look like a follow-up time and whether it ended in the event.

    Example:
        >>> find_survival(pd.DataFrame({"age": [61, 70], "OS_MONTHS": [3.5, 20], "OS_STATUS": [1, 0]}))
        [('OS_MONTHS', 'OS_STATUS')]
    """
    vocabulary = _ENDPOINTS | _TIME_WORDS | _EVENT_WORDS | _QUALIFIERS
    frame = {name: f[name] for f in frames for name in f.columns if set() < _words(name) <= vocabulary}
    named = {name: _words(name) for name in frame}
    events = [
        name
        for name, words in named.items()
        if words & (_EVENT_WORDS | _ENDPOINTS) and not words & _TIME_WORDS and _is_binary(frame[name])
    ]
    times = [
        name
        for name, words in named.items()
        if words & (_TIME_WORDS | _ENDPOINTS) and name not in events and frame[name].dtype.kind in "iufO"
    ]
    return [
        (time, event)
        for time in times
        for event in events
        if named[time] & _ENDPOINTS == named[event] & _ENDPOINTS
    ]


def as_survival(time: pd.Series, event: pd.Series) -> pd.DataFrame:
    """Return the columns ``time`` and ``event`` (1 if observed, 0 if censored), NaN where either is unknown.

    Raises:
        ValueError: If a time is no number or is negative, or the events' coding is not plain.
    """
    words = _event_words(event)
    if set(words.dropna()) == {"1", "2"}:  # the other coding that R's Surv takes
        words = words.map({"1": "0", "2": "1"})
    observed = words.map(_EVENTS).astype(float)
    if len(unknown := event[words.notna() & observed.isna()].unique()):
        raise ValueError(f"the event {event.name!r} has {name_some(unknown)}: write 1, or 0 if censored")
    times = pd.to_numeric(time, errors="coerce").astype(float)
    if len(wrong := time[time.notna() & (~(times >= 0) | (time.dtype.kind in "mM"))]):
        raise ValueError(f"the time {time.name!r} has {name_some(wrong)}: times are numbers from 0 up")
    known = times.notna() & observed.notna()
    return pd.DataFrame({"time": times.where(known), "event": observed.where(known)})


def from_structured(y: np.ndarray) -> pd.DataFrame:
    """Read scikit-survival's labels: a boolean field for the event, and one for the time."""
    frame = pd.DataFrame(y)
    flags = frame.select_dtypes(bool).columns
    if frame.shape[1] != 2 or len(flags) != 1:
        return frame
    return as_survival(frame[frame.columns.drop(flags)[0]], frame[flags[0]])


def _is_binary(column: pd.Series) -> bool:
    words = set(_event_words(column).dropna())
    return words == {"1", "2"} or (bool(words & _EVENTS.keys()) and len(words - _EVENTS.keys()) < 2)


def _event_words(event: pd.Series) -> pd.Series:
    words = pd.Series(as_text(event), event.index, dtype=object).str.lower()
    return words.str.replace(r"^(\d)(:.*|\.0+)$", r"\1", regex=True)  # as cBioPortal and pandas write 1


@lru_cache(maxsize=1 << 17)
def _words(name: object) -> frozenset[str]:
    return frozenset(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", str(name)))
