"""Masks as runs of voxels along rows, so that work follows a mask's surface and not its volume.

Voxels are numbered in memory order, as if the image had a margin of one voxel on every side.
Stepping to a neighbour is then adding a stride, and no run reaches from one row into the next.
A set of voxels is the ascending array of its runs' edges: start, stop, start, stop...
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenscan.compiled import kernel

Integers = NDArray[np.int64]
Shape = tuple[int, ...]

# Truth tables: bit (in first) + 2 * (in second) says whether a voxel is kept.
BOTH, EITHER, ONLY_FIRST = 0b1000, 0b1110, 0b0010
BLOCK_WORDS = 16


def strides(shape: Shape) -> tuple[int, int, int]:
    return (shape[1] + 2) * (shape[2] + 2), shape[2] + 2, 1


def coordinates(indices: Integers, shape: Shape) -> Integers:
    """The (z, y, x) of voxels, as three rows."""
    return np.array(np.unravel_index(indices, [n + 2 for n in shape])) - 1


def size(edges: Integers) -> int:
    return int(edges[1::2].sum() - edges[::2].sum())


def find_runs(
    values: NDArray[Any], first_plane: int, shape: Shape
) -> tuple[Integers, NDArray[Any]]:
    """The (start, stop) and the value of each non-zero run in whole planes of an image."""
    if values.itemsize > 8:
        changes = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    else:
        data = values.view(np.uint8)
        if len(data) % 8:
            data = np.concatenate([data, np.zeros(-len(data) % 8, np.uint8)])
        words = np.require(data.view(np.uint64), requirements="A")
        words.flags.writeable = False  # or the kernel is compiled once more
        changes = _changes(words, values.itemsize, len(values))
    found = values[changes]
    spans, source = _split_into_rows(changes, found != 0, len(values), first_plane, *shape[1:])
    return spans, found[source]


def paint(spans: Integers, values: NDArray[Any], shape: Shape) -> tuple[NDArray[Any], Integers]:
    """The smallest dense box around some runs, and the (z, y, x) of its first voxel."""
    first, lengths = coordinates(spans[:, 0], shape), spans[:, 1] - spans[:, 0]
    corner = first.min(axis=1)
    first -= corner[:, None]
    box = np.zeros(
        (first[0].max() + 1, first[1].max() + 1, (first[2] + lengths).max()), values.dtype
    )
    starts = np.ravel_multi_index(tuple(first), box.shape)
    box.ravel()[expand(np.column_stack([starts, starts + lengths]).ravel())] = values.repeat(
        lengths
    )
    return box, corner


@kernel
def _changes(words: NDArray[np.uint64], itemsize: int, n_items: int) -> Integers:
    """The first item, and each whose bits differ from the item before it, a word at a time."""
    found = np.empty(len(words) * 8 // itemsize + 2, np.int64)
    found[0], n_found = 0, 1
    bits, per_word = np.uint64(8 * itemsize), 8 // itemsize
    item_mask = ~np.uint64(0) >> (np.uint64(64) - bits)
    previous = np.uint64(0)
    for block in range(0, len(words), BLOCK_WORDS):
        if block + BLOCK_WORDS <= len(words):
            anything = previous
            for at in range(BLOCK_WORDS):
                anything |= words[np.uint64(block + at)]  # unsigned indices let this vectorise
            if not anything:
                continue
        for at in range(block, min(block + BLOCK_WORDS, len(words))):
            word = words[np.uint64(at)]
            differs = word ^ (previous if itemsize == 8 else word << bits | previous)
            previous = word >> (np.uint64(64) - bits)
            for item in range(at * per_word, (at + 1) * per_word if differs else 0):
                found[np.uint64(n_found)] = item
                n_found += (differs & item_mask != 0) & (item > 0) & (item < n_items)
                differs = differs >> np.uint64(1) >> (bits - np.uint64(1))
    return found[:n_found].copy()


@kernel
def _split_into_rows(
    changes: Integers, keep: NDArray[np.bool_], n_items: int, plane: int, height: int, width: int
) -> tuple[Integers, Integers]:
    most = len(changes) + n_items // width
    spans, source = np.empty((most, 2), np.int64), np.empty(most, np.int64)
    n_runs, row_start, line = 0, 0, 0
    for change in range(len(changes)):
        start = changes[change]
        stop = changes[change + 1] if change + 1 < len(changes) else n_items
        while keep[change] and start < stop:
            while start >= row_start + width:
                row_start, line = row_start + width, line + 1
                if line == height:
                    plane, line = plane + 1, 0
            shift = ((plane + 1) * (height + 2) + line + 1) * (width + 2) + 1 - row_start
            end = min(stop, row_start + width)
            spans[n_runs, 0], spans[n_runs, 1], source[n_runs] = start + shift, end + shift, change
            n_runs += 1
            start = end
    return spans[:n_runs].copy(), source[:n_runs]


@kernel
def join(spans: Integers) -> Integers:
    """The edges of the set that ascending runs cover, with touching runs made one."""
    edges = np.empty(2 * len(spans), np.int64)
    n = 0
    for run in range(len(spans)):
        if n and edges[n - 1] == spans[run, 0]:
            n -= 2
        else:
            edges[n] = spans[run, 0]
        edges[n + 1] = spans[run, 1]
        n += 2
    return edges[:n]


@kernel
def combine(first: Integers, second: Integers, rule: int, shift: int) -> Integers:
    """Apply a truth table to `first` and to `second` moved by `shift`."""
    edges = np.empty(len(first) + len(second) + 1, np.int64)
    i = j = n = 0
    while i < len(first) and j < len(second):
        a, b = first[np.uint64(i)], second[np.uint64(j)] + shift
        edges[np.uint64(n)] = min(a, b)
        i += a <= b
        j += b <= a
        # An odd number of edges passed means inside, for the inputs and for the result.
        n += (rule >> ((i & 1) + 2 * (j & 1)) ^ n) & 1
    while rule & 0b0010 and i < len(first):
        edges[n] = first[i]
        i, n = i + 1, n + 1
    while rule & 0b0100 and j < len(second):
        edges[n] = second[j] + shift
        j, n = j + 1, n + 1
    return edges[:n]


@kernel
def expand(edges: Integers) -> Integers:
    """Every voxel of a set."""
    total = 0
    for run in range(0, len(edges), 2):
        total += edges[run + 1] - edges[run]
    indices = np.empty(total, np.int64)
    n = 0
    for run in range(0, len(edges), 2):
        for index in range(edges[run], edges[run + 1]):
            indices[n] = index
            n += 1
    return indices


@kernel
def contains(edges: Integers, indices: Integers, shift: int) -> NDArray[np.bool_]:
    """Which of some ascending voxels, moved by `shift`, are in a set."""
    inside = np.empty(len(indices), np.bool_)
    passed = 0
    for at in range(len(indices)):
        while passed < len(edges) and edges[passed] <= indices[at] + shift:
            passed += 1
        inside[at] = passed & 1
    return inside
