"""A label volume, held as the smallest box around its non-zero voxels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evenscan.errors import InputError
from evenscan.masks.grid import Grid, align
from evenscan.masks.kernels import label_extents

LABEL_TOLERANCE = 0.05
LARGEST_LABEL = 2**53  # floats skip whole numbers from here on


@dataclass(frozen=True, eq=False)
class Box:
    """Part of a 3D array, and the index of its first voxel in the whole."""

    voxels: NDArray[Any]
    start: tuple[int, ...]

    @property
    def stop(self) -> tuple[int, ...]:
        return tuple(at + n for at, n in zip(self.start, self.voxels.shape, strict=True))

    def window(self, start: Sequence[int], stop: Sequence[int]) -> NDArray[Any]:
        edges = zip(start, stop, self.start, strict=True)
        return self.voxels[tuple(slice(low - at, high - at) for low, high, at in edges)]


def crop(box: Box) -> Box | None:
    """The non-zero part of a box of unsigned integers or booleans; None if it has none."""
    shadow = box.voxels.max(axis=0)
    rows = np.flatnonzero(shadow.max(axis=1))
    if not rows.size:
        return None
    columns = np.flatnonzero(shadow[rows[0] : rows[-1] + 1].max(axis=0))
    voxels = box.voxels[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
    planes = np.flatnonzero(voxels.reshape(len(voxels), -1).max(axis=1))
    shift = (planes[0], rows[0], columns[0])
    start = tuple(int(at + by) for at, by in zip(box.start, shift, strict=True))
    return Box(voxels[planes[0] : planes[-1] + 1], start)


def crop_labels(box: Box, file: object) -> Box | None:
    """The non-zero part of a box of any numeric type, as whole numbers."""
    dtype = box.voxels.dtype
    # Bit patterns crop faster than values, and keep NaNs and negative values in view.
    bits = box.voxels.view(f"u{dtype.itemsize}") if dtype.itemsize <= 8 else box.voxels != 0
    kept = crop(Box(bits, box.start))
    if kept is None:
        return None
    if dtype == np.uint8:
        return kept
    return Box(_whole_numbers(box.window(kept.start, kept.stop), file), kept.start)


def _whole_numbers(values: NDArray[Any], file: object) -> NDArray[Any]:
    if values.dtype.kind in "fc":
        if not np.isfinite(values).all():
            raise InputError(
                "holds NaN or infinite values", file=file, fix="Set the background to 0."
            )
        rounded = np.rint(values.real)
        error = np.abs(values - rounded)
        if error.max() > LABEL_TOLERANCE + 1e-6:
            raise InputError(
                f"holds values such as {values.flat[error.argmax()]:.3g}, so it is a probability "
                "map or an image, not a mask",
                file=file,
                fix="Threshold it into whole-number labels.",
            )
        values = rounded
    lowest, highest = int(values.min()), int(values.max())
    if max(-lowest, highest) > LARGEST_LABEL:
        raise InputError(
            "holds values too large to be labels", file=file, fix="Check that it is a mask."
        )
    compact = np.uint8 if highest < 2**8 else np.uint16 if highest < 2**16 else np.int64
    return values.astype(np.int64 if lowest < 0 else compact)


def merge(boxes: Sequence[Box]) -> Box | None:
    """One box around several that do not overlap."""
    if len(boxes) < 2:
        return boxes[0] if boxes else None
    start = tuple(map(min, *(box.start for box in boxes)))
    stop = tuple(map(max, *(box.stop for box in boxes)))
    dtype = np.result_type(*{box.voxels.dtype for box in boxes})
    whole = Box(np.zeros(np.subtract(stop, start), dtype), start)
    for box in boxes:
        whole.window(box.start, box.stop)[...] = box.voxels
    return whole


@dataclass(frozen=True, eq=False)
class Volume:
    grid: Grid
    box: Box | None
    file: str
    warnings: tuple[str, ...] = ()

    @cached_property
    def extents(self) -> dict[int, NDArray[np.int64]]:
        """For each non-zero label, the start and stop of its box."""
        if self.box is None:
            return {}
        codes = self.box.voxels
        if codes.dtype == np.int64:
            labels = np.unique(codes)
            codes = np.searchsorted(labels, codes) + 1
            labels = np.concatenate([[0], labels])
        else:
            labels = np.arange(int(codes.max()) + 1)
        found = label_extents(codes, len(labels))
        present = np.flatnonzero((found[:, 1, 0] > 0) & (labels != 0))
        return {int(labels[code]): found[code] + self.box.start for code in present}

    def select(self, labels: Sequence[int] | None) -> Box | None:
        """The boolean mask of some labels, or of all for None. None if it is empty."""
        if self.box is None:
            return None
        if labels is None:
            mask = Box(self.box.voxels != 0, self.box.start)
            return mask if mask.voxels.any() else None
        present = [label for label in labels if label in self.extents]
        if not present:
            return None
        extents = np.array([self.extents[label] for label in present])
        start = tuple(extents[:, 0].min(axis=0).tolist())
        window = self.box.window(start, extents[:, 1].max(axis=0).tolist())
        voxels = window == present[0]
        for label in present[1:]:
            voxels |= window == label
        return Box(voxels, start)

    def laid_on(self, grid: Grid) -> "Volume":
        """This volume with its axes in the order and direction of `grid`."""
        alignment = align(self.grid, grid, self.file)
        box = self.box
        if box is not None:
            voxels = np.flip(box.voxels.transpose(alignment.axes), alignment.flipped)
            start = tuple(
                grid.shape[axis] - box.stop[own] if axis in alignment.flipped else box.start[own]
                for axis, own in enumerate(alignment.axes)
            )
            box = Box(np.ascontiguousarray(voxels), start)
        warnings = (*self.warnings, alignment.warning) if alignment.warning else self.warnings
        return replace(self, grid=grid, box=box, warnings=warnings)


def volume_from_array(array: ArrayLike, spacing: Sequence[float], name: str) -> Volume:
    """A 2D or 3D array of labels, with the voxel size along each of its axes in mm."""
    values = np.asarray(array)
    while values.ndim > 3 and values.shape[-1] == 1:
        values = values[..., 0]
    if values.ndim not in (2, 3) or not values.size or values.dtype.kind not in "buifc":
        raise InputError(
            f"is an array of shape {values.shape} and type {values.dtype}",
            file=name,
            fix="Pass a 2D or 3D array of whole-number labels.",
        )
    sizes = np.array(spacing, dtype=float)
    if sizes.shape != (values.ndim,) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError(
            f"the spacing {spacing} does not fit an array of shape {values.shape}",
            file=name,
            fix=f"Pass {values.ndim} positive voxel sizes, in mm.",
        )
    if values.ndim == 2:
        values, sizes = values[..., None], np.append(sizes, 1.0)
    grid = Grid(values.shape[::-1], np.diag([*sizes[::-1], 1.0]), sizes[::-1].copy())
    return Volume(grid, crop_labels(Box(values.T, (0, 0, 0)), name), name)
