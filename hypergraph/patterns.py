"""Missing patterns, the blocks chosen for them, and which blocks each pattern queries."""

import numpy as np

MAX_JOINT_BLOCKS = 64
CANDIDATES_PER_MEMBER = 2
MAX_MODALITIES_FOR_ALL = 11
MAX_HYPEREDGES_FOR_ALL = 500_000


def distinct_rows(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns where each distinct row first occurs, in ascending order, and each row's place in that list."""
    whole_rows = np.ascontiguousarray(array).view(f"V{array.shape[1] * array.itemsize}").ravel()
    _, first, inverse = np.unique(whole_rows, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order], np.argsort(order)[inverse]


def groups(keys: np.ndarray, count: int) -> list[np.ndarray]:
    """Returns the positions that hold each key from 0 to ``count - 1``, in ascending order."""
    order = np.argsort(keys.astype(np.min_scalar_type(-count)), kind="stable")  # Short keys sort by radix.
    return np.split(order, np.searchsorted(keys[order], np.arange(count)))[1:]


def find_patterns(present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the patterns ``[P, M]`` that occur, and each row's pattern ``[N]``.

    The commonest come first, then those with fewer modalities. The order of the rows does not matter.

    Example:
        >>> find_patterns(np.array([[True, True], [True, False], [True, False]]))[1]
        array([1, 0, 0])
    """
    packed = np.packbits(present, axis=1)
    first, inverse = distinct_rows(packed)
    order = np.lexsort((*~packed[first].T[::-1], present[first].sum(axis=1), -np.bincount(inverse)))
    return present[first[order]], np.argsort(order)[inverse]


def contains(patterns: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Tells which of the patterns ``[P, M]`` have every modality of the block ``[M]``."""
    return np.logical_and.reduce(patterns[:, block], axis=1)


def bounded_blocks(patterns: np.ndarray, counts: np.ndarray, k: int) -> np.ndarray:
    """Returns one block per modality, then joint blocks for the commonest patterns.

    A joint block needs enough candidates: with few, most of them are neighbours however far apart.
    """
    singles = np.eye(patterns.shape[1], dtype=bool)[patterns.any(axis=0)]
    common = patterns[patterns.sum(axis=1) > 1][: 4 * MAX_JOINT_BLOCKS]
    needed = CANDIDATES_PER_MEMBER * k
    usable = [block for block in common if counts[contains(patterns, block)].sum() >= needed]
    return np.vstack([singles, *usable[:MAX_JOINT_BLOCKS]])


def all_blocks(patterns: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Returns every subset of the modalities that some sample has, smallest first."""
    width = patterns.shape[1]
    hyperedges = counts @ (2.0 ** patterns.sum(axis=1) - 1)
    if width > MAX_MODALITIES_FOR_ALL or hyperedges > MAX_HYPEREDGES_FOR_ALL:
        raise ValueError(
            f'blocks="all" grows exponentially and is limited to {MAX_MODALITIES_FOR_ALL} modalities and '
            f"{MAX_HYPEREDGES_FOR_ALL:,} hyperedges, but this data has {width} and {hyperedges:,.0f}; "
            'use blocks="bounded"'
        )
    subsets = (np.arange(1, 2**width)[:, None] >> np.arange(width) & 1).astype(bool)
    subsets = subsets[np.argsort(subsets.sum(axis=1), kind="stable")]
    return subsets[[contains(patterns, block).any() for block in subsets]]


def queried_blocks(patterns: np.ndarray, blocks: np.ndarray, bounded: bool) -> np.ndarray:
    """Tells in which blocks each pattern centres a hyperedge, as a mask ``[B, P]``.

    That is every block it contains or, if ``bounded``, its single modalities and the largest joint block.
    """
    queried = np.array([contains(patterns, block) for block in blocks], dtype=bool)
    if bounded:
        sizes = blocks.sum(axis=1)
        served = np.zeros(len(patterns), dtype=bool)
        for block in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)]:
            queried[block] &= ~served
            served |= queried[block]
    return queried
