"""What a user can say about their files, as keyword arguments or in TOML."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from hgmf.data.schema import Schema, name_some

_TYPES = {
    **dict.fromkeys(["split", "group", "domain", "delimiter", "decimal", "encoding", "sheet", "name"], str),
    **dict.fromkeys(["id", "time", "event", "step"], str),
    **dict.fromkeys(["header", "samples_in_columns", "day_first"], bool),
    **dict.fromkeys(["modalities", "files", "schema"], Mapping),
    "skip_rows": int,
}
LAYOUT_KEYS = ("delimiter", "decimal", "encoding", "sheet", "header", "skip_rows", "samples_in_columns")
FILE_KEYS = ("id", "step", *LAYOUT_KEYS)
_LASTING_NAMES = ("label", "time", "event", "id", "split", "group", "domain", "step", "day_first")
_LASTING_LISTS = ("ignore", "na_values", "dates")


@dataclass(frozen=True)
class Options:
    """The options of :func:`hgmf.data.read`, which documents them."""

    label: tuple[str, ...] = ()
    time: str | None = None
    event: str | None = None
    id: str | None = None
    split: str | None = None
    group: str | None = None
    domain: str | None = None
    step: str | None = None
    edges: tuple[str, ...] = ()
    hyperedges: tuple[str, ...] = ()
    modalities: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    text: tuple[str, ...] = ()
    image: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    na_values: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    day_first: bool | None = None
    samples_in_columns: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    files: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    schema: Schema | None = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Options":
        """Check keys and types. None means "not given"."""
        values = _checked(given, [option.name for option in fields(cls)])
        values["modalities"] = {name: _words(name, v) for name, v in values.get("modalities", {}).items()}
        for file, settings in values.get("files", {}).items():
            if not isinstance(settings, Mapping):
                raise ValueError(f"files.{file!r} must be a table of options, got {settings!r}")
            _checked(settings, ["name", *FILE_KEYS])
        if ("time" in values) != ("event" in values) or ("time" in values and "label" in values):
            raise ValueError("for survival, set both time and event, and no label")
        return cls(**values)._as_in_training()

    @property
    def targets(self) -> tuple[str, ...]:
        """The columns that were named as what to predict."""
        return (self.time, self.event) if self.time and self.event else self.label

    def is_given(self, key: str) -> bool:
        """Whether an option differs from its default, and not because a model remembers it."""
        return getattr(self, key) != getattr(Options(), key) and key not in self.in_training

    def lasting(self) -> dict[str, Any]:
        """The options that say what the data means, ready for JSON. A layout belongs to one file alone."""
        values = {key: getattr(self, key) for key in (*_LASTING_NAMES, *_LASTING_LISTS)}
        values["files"] = {
            Path(file).name: {key: settings[key] for key in ("name", "id", "step") if key in settings}
            for file, settings in self.files.items()
        }
        given = {key: value for key, value in values.items() if value not in (None, (), {})}
        return {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}

    @property
    def in_training(self) -> Mapping[str, Any]:
        """The :meth:`lasting` options of the model being predicted with."""
        return next((entry.get("reading", {}) for entry in (self.schema or {}).values()), {})

    def _as_in_training(self) -> "Options":
        kept = _checked(self.in_training, [*_LASTING_NAMES, *_LASTING_LISTS, "files"])
        changes = {
            key: kept[key] for key in _LASTING_NAMES if key in kept and getattr(self, key) in (None, ())
        }
        changes |= {key: (*getattr(self, key), *kept[key]) for key in _LASTING_LISTS if key in kept}
        return replace(self, **changes, files={**kept.get("files", {}), **self.files})

    def for_file(self, path: Path) -> "Options":
        """Apply the settings that ``files`` has for one file."""
        own = {Path(file).name: settings for file, settings in self.files.items()}.get(path.name, {})
        return replace(self, **{key: own[key] for key in FILE_KEYS if key in own})

    def fitted_columns(self, *kinds: str) -> set[str]:
        """The columns that the model being predicted with read as one of ``kinds``."""
        entries = (self.schema or {}).values()
        return {column for entry in entries if entry["kind"] in kinds for column in entry["columns"] or ()}


def matching(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """Return the names that equal a pattern, or fit it as a shell wildcard."""
    exact = set(patterns)
    if not exact:
        return []
    wild = [pattern for pattern in exact if set(pattern) & set("*?[")]
    return [name for name in names if name in exact or any(fnmatchcase(name, pattern) for pattern in wild)]


def check_patterns(what: str, patterns: Iterable[str], known: list[str], options: Options) -> None:
    """A name that fits nothing is misspelt, except in new samples, which may lack anything."""
    for pattern in patterns:
        if options.schema is None and not matching(known, [pattern]):
            raise not_found(what, pattern, known)


def not_found(what: str, name: str, known: Iterable[str]) -> ValueError:
    """The error for a name that may be misspelt."""
    known = list(dict.fromkeys(known))
    close = get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {name_some(known, 20) or 'none'}"
    return ValueError(f"unknown {what} {name!r}: {hint}")


def _checked(given: Mapping[str, Any], known: list[str]) -> dict[str, Any]:
    values = {}
    for key, value in given.items():
        if key not in known:
            raise not_found("option", key, known)
        if value is None:
            continue
        if key in _TYPES and not isinstance(value, _TYPES[key]):
            raise ValueError(f"option {key!r} must be of type {_TYPES[key].__name__}, got {value!r}")
        if key in ("delimiter", "decimal") and len(value) != 1:
            raise ValueError(f"option {key!r} must be one character, got {value!r}")
        if key == "encoding":
            try:
                "".encode(value)
            except LookupError as error:
                raise ValueError(str(error)) from error
        values[key] = value if key in _TYPES else _words(key, value)
    return values


def _words(key: str, value: Any) -> tuple[str, ...]:
    words = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(word, str | Path) for word in words):
        raise ValueError(f"{key!r} must be a string or a list of strings, got {value!r}")
    return tuple(map(str, words))
