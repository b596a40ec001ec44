"""The one entry point to every file format."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Any

from hgmf.data.errors import blame
from hgmf.data.handwritten import load_handwritten
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.options import Options
from hgmf.data.readers.folder import list_files, read_files
from hgmf.data.readers.h5mu import from_mudata, read_h5mu
from hgmf.data.readers.matlab import read_matlab
from hgmf.data.readers.numpy_files import MATRIX_SUFFIXES, is_archive, read_npz
from hgmf.data.readers.table import TABLE_SUFFIXES, split_name
from hgmf.data.readers.variables import wanted
from hgmf.data.survival import as_survival

BUNDLED = {"handwritten": load_handwritten}
_CONTAINERS = {".mat": read_matlab, ".h5mu": read_h5mu}
_DESCRIPTION = "hgmf.toml"


def read(source: Any, **options: Any) -> MultimodalData:
    """Read multimodal data.

    Args:
        source: "handwritten"; a folder with one table or matrix per modality and ``labels.csv``; one wide
            table; an .npz, .mat, .h5mu or .toml file; or an object that :class:`MultimodalData` takes.
        **options: Any of the following, which overrule a TOML file's. Lists of columns take wildcards.

            - ``label``, ``id``, ``split``, ``group``, ``domain``: the columns with these roles. Several
              labels make a multi-output target. ``id=""`` says that there are no ids.
            - ``modalities``: a name for each group of columns, as in ``{"rna": "gene_*"}``.
            - ``text``, ``image``, ``categorical``: columns of these kinds.
            - ``ignore``: columns, files or modalities to leave out.
            - ``na_values``: more spellings of "missing".
            - ``samples_in_columns``, ``delimiter``, ``decimal``, ``encoding``, ``sheet``, ``header``,
              ``skip_rows``: how the tables are laid out.
            - ``files``: that layout, the ``id`` and the modality's ``name``, for each file by itself.
            - ``schema``: a fitted model's :attr:`MultimodalData.schema`, so that new samples are grouped and
              typed as the training samples were, however few they are. It also repeats the columns' roles,
              ``ignore``, ``na_values`` and the files' names.

    Raises:
        ValueError: For input that is wrong or ambiguous, naming the file, the place and the cause.
        FileNotFoundError: If there is no such source.

    Example:
        >>> read("handwritten", ignore="pixel").shape
        (2000, 5)
    """
    time, event = options.pop("time", None), options.pop("event", None)
    if time or event:
        data = read(source, **options | {"label": [time, event]})
        data.y = as_survival(data.y[time], data.y[event])
        return data
    if not isinstance(source, str | PathLike):
        return (
            from_mudata(source, Options.parse(options)) if hasattr(source, "mod") else MultimodalData(source)
        )
    if source in BUNDLED:
        data = BUNDLED[str(source)]()
        return data.with_modalities(wanted(data.modalities, Options.parse(options)))
    path = Path(source).expanduser()
    if (path / _DESCRIPTION).is_file():
        path = path / _DESCRIPTION
    if path.suffix.lower() != ".toml":
        return _read_path(path, Options.parse(options))
    with blame(path):
        described = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        target = path.parent / str(described.pop("source", "."))
        settings = Options.parse(
            described | {key: value for key, value in options.items() if value is not None}
        )
    return _read_path(target, settings)


def _read_path(path: Path, options: Options) -> MultimodalData:
    data = _read_format(path, options)
    data.reading |= options.lasting()
    return data


def _read_format(path: Path, options: Options) -> MultimodalData:
    if not path.exists():
        raise FileNotFoundError(
            f"{path}: no such file or folder, and not a bundled set ({', '.join(BUNDLED)})"
        )
    notes: list[str] = []
    paths = list_files(path, options, notes) if path.is_dir() else [path]
    suffix = split_name(paths[0])[1]
    if len(paths) == 1 and (suffix in _CONTAINERS or is_archive(paths[0])):
        with blame(paths[0]):
            return _CONTAINERS.get(suffix, read_npz)(paths[0], options)
    if path.is_file() and suffix not in (known := (*TABLE_SUFFIXES, *MATRIX_SUFFIXES, *_CONTAINERS, ".toml")):
        raise ValueError(f"{path}: unknown kind of file; those known are {', '.join(known)}")
    return read_files(paths, options, notes, alone=path.is_file())
