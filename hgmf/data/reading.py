"""The one entry point to every file format."""

import tomllib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from hgmf.data.errors import blame
from hgmf.data.handwritten import load_handwritten
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.options import Options
from hgmf.data.readers.folder import File, find_files
from hgmf.data.readers.links import link_frame
from hgmf.data.readers.loading import ARRAY_READERS, load_files, settle_holdings
from hgmf.data.readers.matrices import LINK_NAME
from hgmf.data.readers.table_files import read_tables, split_name
from hgmf.data.tables.joining import join_tables
from hgmf.data.tables.keys import HEADER, list_keys
from hgmf.data.tables.table import LINKS, Table
from hypergraph.relations import Links

BUNDLED = {"handwritten": load_handwritten}
_DESCRIPTION = "hgmf.toml"
_BATCH_CELLS = 5_000_000


def read(source: Any, *, stored_links: dict[str, Links] | None = None, **options: Any) -> MultimodalData:
    """Read multimodal data.

    Args:
        source: "handwritten"; a folder with one table or matrix per modality and ``labels.csv``; one wide
            table; an .npz, .mat, .h5ad, .h5mu or .toml file; or an object that :class:`MultimodalData` takes.
        stored_links: If the samples are new to a model, its relations.
        **options: Any of the following, which overrule a TOML file's. Lists of columns take wildcards.

            - ``label``, ``id``, ``split``, ``group``, ``domain``: the columns with these roles. Several
              labels make a multi-output target. ``id=""`` says that there are no ids.
            - ``time``, ``event``: in place of ``label``, the columns of a survival outcome.
            - ``step``: in a table with several rows per sample, the column that orders or names them.
            - ``edges``, ``hyperedges``: files of links between ids.
            - ``modalities``: a name for each group of columns, as in ``{"rna": "gene_*"}``.
            - ``text``, ``image``, ``categorical``, ``dates``: columns of these kinds.
            - ``ignore``: columns, files or modalities to leave out.
            - ``na_values``: more spellings of "missing".
            - ``day_first``: whether 01/02/2024 is in February, where no date shows it.
            - ``samples_in_columns``, ``delimiter``, ``decimal``, ``encoding``, ``sheet``, ``header``,
              ``skip_rows``: how the tables are laid out.
            - ``files``: that layout, ``id``, ``step`` and the modality's ``name``, for each file by itself.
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
    if not isinstance(source, str | PathLike):
        return MultimodalData(source, stored_links=stored_links, **options)
    if source in BUNDLED:
        data = BUNDLED[str(source)]()
        return MultimodalData(data.modalities, data.y, **options)
    path, settings = _resolve(source, options)
    notes: list[str] = []
    files = find_files(path, settings, notes)
    alone = files[0].path == path
    for kind in LINKS:
        given = {Path(file).resolve() for file in getattr(settings, kind)}
        files = [file for file in files if file.path.resolve() not in given]
        files += [File(link, f"{kind}_{_relation(split_name(link)[0])}") for link in sorted(given)]
    tables = load_files(files, settings, alone, notes)
    listed = [] if alone or not settings.ignore else [*path.glob("*"), *path.glob("*/*")]
    known = [name for file in listed for name in (file.name, split_name(file)[0])]
    return _join(tables, settings, notes, stored_links, known)


def read_batches(
    source: Any, *, stored_links: dict[str, Links] | None = None, **options: Any
) -> Iterator[MultimodalData]:
    """Read new samples as :func:`read` does, given a ``schema``, holding few in memory at a time.

    One delimited or Parquet file with a row per sample comes in batches. Anything else comes as one.
    """
    if isinstance(source, str | PathLike) and source not in BUNDLED:
        path, settings = _resolve(source, options)
        flat = (
            not (settings.step or settings.edges or settings.hyperedges or settings.samples_in_columns)
            and settings.schema is not None
        )
        if flat and path.is_file() and split_name(path)[1] not in ARRAY_READERS:
            width = sum(entry["width"] or 1 for entry in (settings.schema or {}).values())
            name, rows = find_files(path, settings, [])[0].name, max(100, _BATCH_CELLS // (width + 20))
            tables = read_tables(path, name, "modality", settings.for_file(path), rows)
            if _has_row_per_sample(first := next(tables)):
                for table in chain([first], tables):
                    settle_holdings(table, alone=True, only=True)
                    yield _join([table], settings, [], stored_links, [])
                return
    yield read(source, stored_links=stored_links, **options)


def _has_row_per_sample(table: Table) -> bool:
    """Whether the model's features are the columns, so that the table is neither turned nor long."""
    fitted = table.options.fitted_columns("vector", "table", "text", "image")
    turned = any(key.column is HEADER for key in list_keys(table, alone=True))
    return not turned and not (fitted and fitted.isdisjoint(table.columns))


def _resolve(source: str | PathLike, options: dict[str, Any]) -> tuple[Path, Options]:
    """Return where the data is and its options, following a TOML file if there is one."""
    path = Path(source).expanduser()
    if (path / _DESCRIPTION).is_file():
        path = path / _DESCRIPTION
    if path.suffix.lower() == ".toml":
        with blame(path):
            described = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            target = path.parent / str(described.pop("source", "."))
            given = {key: value for key, value in options.items() if value is not None}
            settings = Options.parse(described | given)
        beside: dict[str, Any] = {
            kind: tuple(str(path.parent / file) for file in getattr(settings, kind))
            for kind in LINKS
            if kind not in given
        }
        path, settings = target, replace(settings, **beside)
    else:
        settings = Options.parse(options)
    if not path.exists():
        raise FileNotFoundError(
            f"{path}: no such file or folder, and not a bundled set ({', '.join(BUNDLED)})"
        )
    return path, settings


def _relation(name: str) -> str:
    match = LINK_NAME.fullmatch(name)
    return match[2] if match and match[2] else name


def _join(
    tables: list[Table], options: Options, notes: list[str], stored_links: Any, known: list[str]
) -> MultimodalData:
    links = [table for table in tables if table.holds in LINKS]
    if len(links) == len(tables):
        raise ValueError(
            f"{links[0].source} holds links: the samples need a table too, if only of their labels"
        )
    samples = join_tables([t for t in tables if t not in links], options, bool(links or stored_links), known)
    samples.notes[:0] = notes
    frames: dict[str, dict] = {kind: {} for kind in LINKS}
    for table in links:
        frames[table.holds][_relation(table.name)] = link_frame(table, samples.ids, samples.notes)
    return MultimodalData(
        samples, edges=frames["edges"], hyperedges=frames["hyperedges"], stored_links=stored_links
    )
