"""The surface of a mask, and distances from one surface to another."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from evenscan.masks.areas import cell_areas
from evenscan.masks.grid import Grid
from evenscan.masks.kernels import (
    Floats,
    Integers,
    points_by_row,
    search_nearby_rows,
    separable_transform,
)
from evenscan.masks.volume import Box

NEARBY_ROWS = 200  # beyond about this many, the separable transform is cheaper


@dataclass(frozen=True, eq=False)
class Surface:
    """Points relative to `origin`, by rows as the kernels want them."""

    origin: tuple[int, ...]
    n_rows: int
    z: Integers
    y: Integers
    x: Integers
    starts: Integers
    areas: Floats | None = None


def voxel_surface(mask: Box, grid: Grid, *, edge_is_surface: bool) -> Surface:
    """The mask minus its erosion by the face neighbours."""
    padded = _padded(mask)
    if not edge_is_surface:
        for axis in range(3):
            faces = np.moveaxis(padded, axis, 0)
            faces[0] |= faces[1] & (mask.start[axis] == 0)
            faces[-1] |= faces[-2] & (mask.stop[axis] == grid.shape[axis])
    # Shifting the flat array keeps every pass contiguous.
    flat, strides = padded.ravel(), np.array(padded.strides)
    inner = flat.copy()
    for stride in strides[grid.extended]:
        inner[stride:] &= flat[:-stride]
        inner[:-stride] &= flat[stride:]
    edge = np.not_equal(flat, inner, out=inner).reshape(padded.shape)
    if not edge_is_surface:
        edge[[0, -1]] = edge[:, [0, -1]] = edge[:, :, [0, -1]] = False
    indices = np.flatnonzero(edge)
    if not indices.size:  # the mask fills the image, whose edge is then the only surface it has
        return voxel_surface(mask, grid, edge_is_surface=True)
    return _surface(indices, padded.shape, mask)


def corner_surface(mask: Box, grid: Grid) -> Surface:
    """Each voxel corner whose surrounding voxels are mixed, with its marching-cubes area."""
    padded = _padded(mask)
    axes = np.flatnonzero(grid.extended)[::-1]
    codes = padded.ravel().view(np.uint8)
    # Doubling the cell along one axis at a time gives each voxel its own bit.
    for bits, axis in zip((1, 2, 4), axes, strict=False):
        stride = padded.strides[axis]
        codes[:-stride] |= codes[stride:] * np.uint8(1 << bits)
    areas = cell_areas(tuple(grid.spacing[axes].tolist()))
    indices = np.flatnonzero(codes - np.uint8(1) < len(areas) - 2)  # neither empty nor full
    return _surface(indices, padded.shape, mask, areas[codes[indices]])


def distances(source: Surface, target: Surface, spacing: Floats) -> Floats:
    """The exact distance from each point of `source` to the nearest point of `target`."""
    shift = np.subtract(source.origin, target.origin)
    z, y, x = source.z + shift[0], source.y + shift[1], source.x + shift[2]
    rows = (target.x, target.starts, target.n_rows, spacing)
    squared = search_nearby_rows((z, y, x), *rows, *_nearby_rows(spacing[0], spacing[1]))
    far = np.flatnonzero(squared < 0)
    if far.size:
        far = far[np.argsort(source.x[far] * source.n_rows + source.y[far])]
        squared[far] = separable_transform((z[far], y[far], x[far]), *rows)
    return np.sqrt(squared, out=squared)


def _padded(mask: Box) -> NDArray[np.bool_]:
    padded = np.zeros([n + 2 for n in mask.voxels.shape], bool)
    padded[1:-1, 1:-1, 1:-1] = mask.voxels
    return padded


def _surface(
    indices: Integers, shape: tuple[int, ...], mask: Box, areas: Floats | None = None
) -> Surface:
    points = points_by_row(indices, (shape[0], shape[1], shape[2]))
    return Surface(mask.start, shape[1], *points, areas)


@lru_cache(maxsize=256)
def _nearby_rows(z_size: float, y_size: float) -> tuple[Integers, Floats]:
    radius = np.sqrt(NEARBY_ROWS * z_size * y_size / np.pi)
    radius = min(radius, NEARBY_ROWS / 2 * min(z_size, y_size))
    spans = [np.arange(-int(radius / size), int(radius / size) + 1) for size in (z_size, y_size)]
    offsets = np.array(list(product(*spans)))
    reach = ((offsets * (z_size, y_size)) ** 2).sum(axis=1)
    order = np.argsort(reach, kind="stable")[: np.count_nonzero(reach < radius**2)]
    return offsets[order], reach[order]
