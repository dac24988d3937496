"""Compiled loops over voxels.

A surface is passed by rows. Row (z, y) of its box holds the points `x[starts[r]:starts[r + 1]]`,
in ascending order, where r = z * n_rows + y.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenscan.compiled import kernel

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


@kernel
def label_extents(codes: NDArray[Any], n_codes: int) -> Integers:
    """The start and stop of each non-zero code's box. The stop is 0 for an unused code."""
    extents = np.zeros((n_codes, 2, 3), np.int64)
    for code in range(n_codes):
        for axis in range(3):
            extents[code, 0, axis] = codes.shape[axis]
    width = codes.shape[2]
    for z in range(codes.shape[0]):
        for y in range(codes.shape[1]):
            row = codes[z, y]
            highest = row[0]
            for x in range(width):
                highest = max(highest, row[x])
            x = 0 if highest else width
            while x < width:
                code, first = row[x], x
                while x < width and row[x] == code:
                    x += 1
                if code:
                    extents[code, 0, 0] = min(extents[code, 0, 0], z)
                    extents[code, 0, 1] = min(extents[code, 0, 1], y)
                    extents[code, 0, 2] = min(extents[code, 0, 2], first)
                    extents[code, 1, 0] = z + 1
                    extents[code, 1, 1] = max(extents[code, 1, 1], y + 1)
                    extents[code, 1, 2] = max(extents[code, 1, 2], x)
    return extents


@kernel
def points_by_row(
    indices: Integers, shape: tuple[int, int, int]
) -> tuple[Integers, Integers, Integers, Integers]:
    """Unravel ascending flat indices into z, y, x and the rows' starts, without dividing."""
    z, y, x = np.empty_like(indices), np.empty_like(indices), np.empty_like(indices)
    starts = np.empty(shape[0] * shape[1] + 1, np.int64)
    point = 0
    for plane in range(shape[0]):
        for line in range(shape[1]):
            row = plane * shape[1] + line
            starts[row] = point
            while point < len(indices) and indices[point] < (row + 1) * shape[2]:
                z[point], y[point], x[point] = plane, line, indices[point] - row * shape[2]
                point += 1
    starts[-1] = point
    return z, y, x, starts


@kernel
def _steps_along_row(x: Integers, first: int, stop: int, at: int) -> int:
    low, high = first, stop - 1
    while low < high:
        middle = (low + high) >> 1
        if x[middle] < at:
            low = middle + 1
        else:
            high = middle
    steps = abs(x[low] - at)
    return int(min(steps, abs(x[low - 1] - at)) if low > first else steps)


@kernel
def search_nearby_rows(
    points: tuple[Integers, Integers, Integers],
    x: Integers,
    starts: Integers,
    n_rows: int,
    spacing: Floats,
    offsets: Integers,
    reach: Floats,
) -> Floats:
    """Squared distance from each point to the surface, or -1 where nearby rows cannot settle it.

    `offsets` lists (z, y) steps by ascending squared length `reach`, and omits no shorter step.
    """
    n_planes = (len(starts) - 1) // n_rows
    squared = np.full(len(points[0]), -1.0)
    for point in range(len(squared)):
        at_z, at_y, at_x = points[0][point], points[1][point], points[2][point]
        outside_z = max(0, -at_z, at_z - n_planes + 1) * spacing[0]
        outside_y = max(0, -at_y, at_y - n_rows + 1) * spacing[1]
        if outside_z**2 + outside_y**2 > reach[-1]:
            continue
        best = np.inf
        for step in range(len(reach)):
            if best <= reach[step]:
                squared[point] = best
                break
            z, y = at_z + offsets[step, 0], at_y + offsets[step, 1]
            if 0 <= z < n_planes and 0 <= y < n_rows:
                first, stop = starts[z * n_rows + y], starts[z * n_rows + y + 1]
                if first < stop:
                    along = _steps_along_row(x, first, stop, at_x) * spacing[2]
                    best = min(best, reach[step] + along * along)
    return squared


@kernel
def separable_transform(
    points: tuple[Integers, Integers, Integers],
    x: Integers,
    starts: Integers,
    n_rows: int,
    spacing: Floats,
) -> Floats:
    """Exact squared distance from each point to the surface. Points are sorted by x, then y.

    The separable transform of Felzenszwalb and Huttenlocher (Theory of Computing 8:415, 2012),
    evaluated only where there are points, so that memory does not grow with their distance.
    """
    at_z, at_y, at_x = points
    squared = np.full(len(at_x), np.inf)
    # The lower envelope of one plane's parabolas: position, height, and where each takes over.
    position, height, takeover = np.empty(n_rows), np.empty(n_rows), np.empty(n_rows)
    begin = 0
    while begin < len(at_x):
        end = begin
        while end < len(at_x) and at_x[end] == at_x[begin]:
            end += 1
        for z in range((len(starts) - 1) // n_rows):
            top = -1
            for y in range(n_rows):
                first, stop = starts[z * n_rows + y], starts[z * n_rows + y + 1]
                if first == stop:
                    continue
                here = y * spacing[1]
                value = (_steps_along_row(x, first, stop, at_x[begin]) * spacing[2]) ** 2
                crossing = -np.inf
                while top >= 0:
                    rise = value - height[top] + here**2 - position[top] ** 2
                    crossing = rise / (2 * (here - position[top]))
                    if crossing > takeover[top]:
                        break
                    top -= 1
                top += 1
                position[top], height[top], takeover[top] = here, value, crossing
            if top < 0:
                continue
            lowest = 0
            for point in range(begin, end):
                here = at_y[point] * spacing[1]
                while lowest < top and takeover[lowest + 1] < here:
                    lowest += 1
                across = ((at_z[point] - z) * spacing[0]) ** 2 + (here - position[lowest]) ** 2
                squared[point] = min(squared[point], across + height[lowest])
        begin = end
    return squared
