"""Reads NIfTI masks a few slices at a time, so that the whole volume is never in memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header
from nibabel.spatialimages import HeaderDataError

from evenscan.errors import InputError
from evenscan.masks.grid import Affine, Grid, corner_distance
from evenscan.masks.stream import COPY_AGAIN, ByteStream
from evenscan.masks.volume import CHUNK_BYTES, Planes, Volume, collect_runs
from evenscan.sources import unreadable

MAX_VOXELS = 2**32
MAX_SLICE_BYTES = 2**30
MAX_INFLATION = 1040  # the deflate format cannot compress further than 1032 to 1
ZEROS = bytes(CHUNK_BYTES)
MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and microns; mm and unknown count as mm
HEADERS: dict[int, Any] = {348: Nifti1Header, 540: Nifti2Header}


@dataclass(frozen=True)
class _Storage:
    dtype: np.dtype[Any]
    slope: float
    intercept: float
    offset: int


def read_nifti(path: Path) -> Volume:
    """Read a .nii or .nii.gz mask. Whatever is wrong with it raises InputError."""
    try:
        with path.open("rb") as file:
            stream = ByteStream(file)
            block = _read_header(stream)
            grid, storage, warnings = _interpret(block)
            shape = grid.shape
            room = path.stat().st_size * (MAX_INFLATION if stream.compressed else 1)
            _check_size(shape, storage, room)
            stream.skip(storage.offset - len(block))
            spans, values = collect_runs(_planes(stream, shape, storage), shape, path)
            stream.finish()
    except InputError as error:
        raise InputError(error.problem, file=path, fix=error.fix) from None
    except OSError as error:
        raise unreadable(path, error) from error
    except MemoryError as error:
        raise InputError(
            "does not fit in memory", file=path, fix="Use fewer --jobs, or crop the masks."
        ) from error
    if values.size and values.min() < 0:
        warnings += ("negative values were taken as labels",)
    return Volume(grid, spans, values, str(path), warnings)


def _read_header(stream: ByteStream) -> bytes:
    start = stream.read(4)
    size = min(int.from_bytes(start, "little"), int.from_bytes(start, "big"))
    if size not in HEADERS:
        raise _not_nifti()
    return start + stream.read(size - 4)


@lru_cache(maxsize=16)  # a case's masks tend to have the same header
def _interpret(block: bytes) -> tuple[Grid, _Storage, tuple[str, ...]]:
    header = HEADERS[len(block)](block, "<" if block[0] else ">", check=False)
    if header["magic"].item()[:3] not in (b"n+1", b"n+2"):
        raise _not_nifti()
    grid, warnings = _grid(header, _shape(header))
    return grid, _storage(header), tuple(warnings)


def _not_nifti() -> InputError:
    return InputError("is not a NIfTI file", fix="Save the mask as .nii or .nii.gz.")


def _shape(header: Any) -> tuple[int, ...]:
    n_axes, *lengths = header["dim"].tolist()
    lengths = lengths[:n_axes]
    if not 2 <= n_axes <= 7 or min(lengths) < 1:
        raise _bad_header(f"its dimensions are {header['dim'].tolist()}")
    if math.prod(lengths[3:]) > 1:
        raise InputError(
            f"has the shape {'x'.join(map(str, lengths))}, so it holds several volumes",
            fix="Save one 2D or 3D map with a label for each region.",
        )
    return tuple([*lengths, 1][:3][::-1])


def _storage(header: Any) -> _Storage:
    try:
        dtype = header.get_data_dtype()
    except KeyError:
        raise _bad_header(f"its data type code is {header['datatype']}") from None
    if dtype.kind not in "uifc":
        raise InputError(
            "holds colours or another type that is not a number",
            fix="Save the mask with whole-number labels.",
        )
    slope, intercept = float(header["scl_slope"]), float(header["scl_inter"])
    if slope == 0 or not math.isfinite(slope):
        slope, intercept = 1.0, 0.0
    offset = float(header["vox_offset"])
    if not math.isfinite(offset):
        raise _bad_header("its data offset is not a number")
    return _Storage(
        dtype,
        slope,
        intercept if math.isfinite(intercept) else 0.0,
        max(int(offset), header.sizeof_hdr + 4),
    )


def _check_size(shape: tuple[int, ...], storage: _Storage, room: int) -> None:
    claim = f"{'x'.join(map(str, shape[::-1]))} voxels"
    slice_bytes = shape[1] * shape[2] * storage.dtype.itemsize
    if math.prod(shape) > MAX_VOXELS or slice_bytes > MAX_SLICE_BYTES:
        raise _bad_header(f"it claims {claim}, an absurd size for a mask")
    if storage.offset + shape[0] * slice_bytes > room:
        raise InputError(
            f"is truncated: it is too small for the {claim} that its header claims",
            fix=COPY_AGAIN,
        )


def _grid(header: Any, shape: tuple[int, ...]) -> tuple[Grid, list[str]]:
    """The sform if it is set, else the qform, else the voxel sizes alone."""
    unit = MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    flat = np.array(shape[::-1]) == 1
    with np.errstate(all="ignore"):
        sizes = np.abs(header["pixdim"][1:4].astype(float))
        sizes[flat & ~(sizes > 0)] = 1 / unit
        header["pixdim"][:4] = [-1 if header["pixdim"][0] < 0 else 1, *sizes]
        stated = [header.get_sform()] if header["sform_code"] > 0 else []
        if header["qform_code"] > 0:
            stated.append(_qform(header))
        forms = [_in_memory_order(f, unit, flat) for f in stated or [np.diag([*sizes, 1])]]
    usable = [form for form in forms if form is not None]
    if not usable:
        raise _bad_header("its voxel size or orientation is zero or not a number")

    affine, second = usable[0], usable[1] if len(usable) > 1 else None
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    # A rotation adds rounding to the affine that the stated voxel sizes do not have.
    if (np.abs(sizes[::-1] * unit - spacing) <= 1e-5 * spacing).all():
        spacing = sizes[::-1] * unit
    warnings = []
    if forms[0] is None:
        warnings.append("the sform is unusable, so the qform was used")
    if second is not None and corner_distance(shape, affine, second) > spacing.min() / 2:
        warnings.append("the sform and qform differ, and the sform was used")
    directions = affine[:3, :3] / spacing
    if np.abs(directions.T @ directions - np.eye(3)).max() > 0.01:
        warnings.append("the grid is sheared, and distances take its axes as perpendicular")
    return Grid(shape, affine, spacing, second), warnings


def _qform(header: Any) -> Affine:
    try:
        return np.asarray(header.get_qform())
    except (ValueError, HeaderDataError):
        return np.full((4, 4), np.nan)


def _in_memory_order(form: Affine, unit: float, flat: Any) -> Affine | None:
    affine = np.array(form, dtype=float)
    affine[:3] *= unit
    if flat[2] and not affine[:3, 2].any():  # 2D writers may leave the third axis out
        normal = np.cross(affine[:3, 0], affine[:3, 1])
        affine[:3, 2] = normal / np.linalg.norm(normal)
    lengths = np.linalg.norm(affine[:3, :3], axis=0)
    if not (np.isfinite(affine).all() and ((lengths > 1e-9) & (lengths < 1e9)).all()):
        return None
    return affine[:, [2, 1, 0, 3]] if abs(np.linalg.det(affine[:3, :3] / lengths)) > 1e-3 else None


def _planes(stream: ByteStream, shape: tuple[int, ...], storage: _Storage) -> Iterator[Planes]:
    slice_bytes = shape[1] * shape[2] * storage.dtype.itemsize
    step = max(1, CHUNK_BYTES // slice_bytes)
    for first in range(0, shape[0], step):
        chunk = stream.read(min(step, shape[0] - first) * slice_bytes)
        if storage.intercept == 0 and ZEROS.startswith(chunk):
            continue
        values = np.frombuffer(chunk, storage.dtype)
        if (storage.slope, storage.intercept) != (1, 0):
            with np.errstate(all="ignore"):
                values = values * np.float64(storage.slope) + storage.intercept
        yield first, values


def _bad_header(problem: str) -> InputError:
    return InputError(f"has a damaged header: {problem}", fix=COPY_AGAIN)
