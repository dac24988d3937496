"""How much surface passes through a cell of 2x2x2 voxels, or how much outline through 2x2.

Bit `i + 2j + 4k` of a cell's code is its voxel (i, j, k), with the axes in the file's order.
"""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray


@lru_cache(maxsize=256)
def cell_areas(spacing: tuple[float, ...]) -> NDArray[np.float64]:
    """The area for each of the 256 codes in 3D, or the length for each of the 16 in 2D."""
    if len(spacing) == 2:
        return _outline_lengths(*spacing)
    codes, normals = _triangles()
    # Stretching an axis stretches the parts of a normal that lie along the other two.
    areas = np.linalg.norm(normals * np.prod(spacing) / np.array(spacing), axis=1)
    return np.bincount(codes, areas, minlength=256).astype(float)


@cache
def _triangles() -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each cell's triangles by Lorensen and Cline's marching cubes, as area-weighted normals."""
    from skimage.measure import marching_cubes

    codes, normals = [], []
    for code in range(1, 255):
        cell = (code >> np.arange(8) & 1).reshape(2, 2, 2, order="F")
        # The classic table joins a cell's corners differently from its complement's.
        cell = 1 - cell if cell.sum() > 4 else cell
        vertices, faces, _, _ = marching_cubes(cell.astype(float), 0.5, method="lorensen")
        first, second, third = vertices[faces].astype(float).transpose(1, 0, 2)
        normals.append(np.cross(second - first, third - first) / 2)
        codes += [code] * len(faces)
    return np.array(codes), np.concatenate(normals)


def _outline_lengths(i_size: float, j_size: float) -> NDArray[np.float64]:
    corner_cut = np.hypot(i_size, j_size) / 2
    lengths = np.array([corner_cut * min(c.bit_count(), 4 - c.bit_count()) for c in range(16)])
    lengths[[0b0011, 0b1100]] = i_size
    lengths[[0b0101, 0b1010]] = j_size
    return lengths
