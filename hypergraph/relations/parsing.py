"""From the ``edges`` and ``hyperedges`` arguments to :class:`Links`."""

import warnings
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypergraph.relations.links import LinkKind, Links
from hypergraph.relations.pairs import Pairs, to_pairs
from hypergraph.samples.conversion import as_text


def parse_links(
    samples: int | pd.Index,
    edges: Any = None,
    hyperedges: Any = None,
    stored: Mapping[str, Links] | None = None,
) -> dict[str, Links]:
    """Reads the user's relations.

    A relation is an index ``[2, links]`` as in PyG, a list of pairs, an adjacency or incidence matrix, a
    networkx graph, a frame of two columns and perhaps ``weight``, a Series from sample to end, or a dict from
    hyperedge to members. ``(index, weights)`` adds a weight per link or per hyperedge. Numbers in indexes and
    matrices are rows. The other forms hold ids, if the samples have ids; an unknown id is no sample.

    Args:
        samples: The samples' ids, or their number.
        edges: Relations between pairs of samples, by name. A single one is named "edges".
        hyperedges: Relations between samples and hyperedges, by name. A single one is named "hyperedges".
        stored: If the samples are new, the relations of the stored ones. Rows are numbered on from those,
            unless the first rows repeat the stored links, and so are the stored samples.
    """
    parsed: dict[str, Links] = {}
    given: dict[LinkKind, Any] = {"edges": edges, "hyperedges": hyperedges}
    for kind, relations in given.items():
        for name, value in by_name(relations, kind).items():
            if name in parsed:
                raise ValueError(f"{name!r} names both edges and hyperedges")
            if stored is not None and name not in stored:
                raise ValueError(f"unknown relation {name!r}: the stored samples have {list(stored)}")
            try:
                parsed[name] = _parse(kind, value, samples, stored[name] if stored else None)
            except (TypeError, ValueError) as error:
                raise ValueError(f"{kind} {name!r}: {error}") from error
    return parsed


def by_name(relations: Any, default: str = "edges") -> dict[str, Any]:
    """Returns the relations of one argument as a dict."""
    named = relations if isinstance(relations, Mapping) else {default: relations}
    return {str(name): value for name, value in named.items() if value is not None}


def _parse(kind: LinkKind, value: Any, samples: int | pd.Index, stored: Links | None) -> Links:
    if isinstance(value, Links):
        count = len(samples) if isinstance(samples, pd.Index) else samples
        if len(value) != count:
            raise ValueError(f"it has {len(value)} samples, but the data has {count}")
        return value
    pairs = to_pairs(value)
    own = samples if isinstance(samples, pd.Index) else _numbers_after(stored, samples)
    by_id = pairs.named and isinstance(samples, pd.Index)
    if stored is not None and not by_id:
        return replace(_numbered_beside(stored, kind, pairs, own), samples=own, numbering=stored.numbering)
    links = _links(kind, pairs, own, by_id, None if stored is None else stored.samples)
    if kind == "edges" and not isinstance(samples, pd.Index):
        return replace(links, numbering=1 + zlib.crc32(links.matrix.indices.astype(np.int64), len(own)))
    return links


def _numbered_beside(stored: Links, kind: LinkKind, pairs: Pairs, own: pd.Index) -> Links:
    """Reads the row numbers of samples that are new, or that are the stored ones and then perhaps more."""
    if len(own) >= len(stored):
        with suppress(ValueError):  # Rows that are numbered on from the stored ones lie outside these.
            whole = _links(kind, pairs, stored.samples.append(own[len(stored) :]))
            if stored.equals(whole[: len(stored)]):
                return whole
    if pairs.closed and kind == "edges" and len(pairs.first):
        raise ValueError(
            "this graph does not begin with the stored nodes and their edges, and links among new nodes are "
            "not followed: add its nodes to the stored graph's, or pass its features alone"
        )
    links = _links(kind, pairs, own, earlier=None if pairs.closed else stored.samples)
    rows = np.concatenate([pairs.first, pairs.second]) if kind == "edges" else pairs.first
    if not (pairs.closed or pairs.shape) and len(rows) and pd.to_numeric(rows).max() < len(stored):
        raise ValueError(f"it names only stored rows: number the new samples from {len(stored)} on")
    return links


def _links(
    kind: LinkKind, pairs: Pairs, own: pd.Index, by_id: bool = False, earlier: pd.Index | None = None
) -> Links:
    """The links of the samples ``own``, whose rows are counted on from any ``earlier`` ones."""
    rows = own if earlier is None else earlier.append(own)
    pairs = _from_new_rows(pairs, kind, len(rows) - len(own), len(own))
    weight = _weights(pairs, kind)
    if kind == "edges":
        both = np.concatenate([pairs.first, pairs.second])
        codes, ends = _code_samples(both, rows, by_id)
        first, second = np.split(codes, 2)
        directed = _matrix(np.where(first == second, 0, weight), first, second, (len(ends), len(ends)))
        matrix, names = directed.maximum(directed.T).tocsr(), ends
    else:
        first, names = _code_samples(pairs.first, rows, by_id)
        second, ends = _code_hyperedges(pairs.second)
        matrix = _matrix(weight, first, second, (len(names), len(ends)))
    if by_id and earlier is None and len(weight) and not names[first].isin(own).any():
        raise ValueError(f"none of its ids, such as {names[first[0]]!r}, is a sample's, such as {own[0]!r}")
    matrix = matrix[names.get_indexer(own)]
    if by_id and earlier is not None and len(weight) and not matrix.nnz:
        warnings.warn(f"the {kind} link none of the new samples, such as {own[0]!r}", stacklevel=2)
    return Links(kind, matrix, own, ends)


def _numbers_after(stored: Links | None, count: int) -> pd.Index:
    """Names for rows without ids, which no stored sample has."""
    start = 0
    if stored is not None:
        numbered = pd.api.types.is_integer_dtype(stored.samples)
        start = stored.samples.max() + 1 if numbered else len(stored)
    return pd.RangeIndex(start, start + count)


def _from_new_rows(pairs: Pairs, kind: LinkKind, stored: int, new: int) -> Pairs:
    """Checks a matrix's shape. One that has the new samples' rows alone is moved below the stored ones."""
    if pairs.shape is None:
        return pairs
    height, width = pairs.shape
    widths = (stored + new, stored) if kind == "edges" else (width,)
    if height not in (new, stored + new) or width not in widths:
        wanted = f"[{new}, {widths[0] if kind == 'edges' else 'hyperedges'}]"
        raise ValueError(f"a matrix needs the shape {wanted}, not {list(pairs.shape)}")
    return pairs._replace(first=pairs.first + stored + new - height)


def _weights(pairs: Pairs, kind: LinkKind) -> np.ndarray:
    count = len(pairs.first)
    weight = np.ones(count, np.float32) if pairs.weight is None else np.asarray(pairs.weight, np.float32)
    if kind == "hyperedges" and weight.ndim == 1 and len(weight) != count and pairs.second.dtype.kind in "iu":
        weight = weight[pairs.second] if pairs.second.max(initial=0) < len(weight) else weight
    if weight.shape != (count,):
        raise ValueError(f"there are {count} links, but the weights have shape {weight.shape}")
    if not (np.isfinite(weight) & (weight >= 0)).all():
        raise ValueError(
            "weights must be finite and not negative; give opposing links a relation of their own"
        )
    return weight


def _code_samples(values: np.ndarray, rows: pd.Index, by_id: bool) -> tuple[np.ndarray, pd.Index]:
    """Returns each value's place among some distinct names, which begin with those of the rows."""
    if by_id:
        ids = pd.Index(as_text(pd.Series(values)), dtype=object)
        names = rows.append(ids).astype(object).unique()
        return names.get_indexer(ids), names
    if values.dtype.kind not in "iuf":
        values = pd.to_numeric(values, errors="coerce")
    if not (values % 1 == 0).all():
        raise ValueError("the samples have no ids, so links must hold row numbers")
    outside = values[(values < 0) | (values >= len(rows))]
    if len(outside):
        raise ValueError(f"it names row {outside[0]}, but rows run from 0 to {len(rows) - 1}")
    codes, names = rows.factorize()
    return codes[values.astype(np.int64)], names


def _code_hyperedges(values: np.ndarray) -> tuple[np.ndarray, pd.Index]:
    values = values.astype(np.int64) if values.dtype.kind in "iu" else as_text(pd.Series(values))
    codes, names = pd.factorize(values, sort=True)
    return codes, pd.Index(names, dtype=values.dtype)


def _matrix(weight: np.ndarray, row: np.ndarray, column: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    """Adds up the weights of repeated links, and drops links of weight 0."""
    matrix = sp.csr_array((weight, (row, column)), shape=shape, dtype=np.float32)
    matrix.eliminate_zeros()
    return matrix
