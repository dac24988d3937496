"""Slices through volumes in three planes, as SVG with the patient's sides marked."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenscan.core.charts import INK
from evenscan.masks.grid import Affine
from evenscan.masks.outlines import ENDS, contour_path

PLANES = {2: "axial", 1: "coronal", 0: "sagittal"}  # by the axis that each cuts
FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
GAP, CAPTION, MOST_PIXELS = 6, 24, 320

Voxel = Sequence[int]


def data_url(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def upright(values: NDArray[Any], affine: Affine) -> tuple[NDArray[Any], Affine]:
    """A volume with its axes to the right, forward and up, and its affine then."""
    from nibabel import orientations

    turn = orientations.io_orientation(affine)
    back = orientations.inv_ornt_aff(turn, values.shape)
    return orientations.apply_orientation(values, turn), affine @ back


@dataclass(frozen=True, eq=False)
class Layers:
    """What is drawn, as upright volumes on one grid."""

    grey: NDArray[Any]  # from 0 to 1
    tint: NDArray[Any] | None = None  # codes into `colours`
    colours: NDArray[np.uint8] | None = None  # a row of red, green, blue and opacity for each code
    outlines: Sequence[tuple[NDArray[Any], str]] = ()  # drawn at 0.5, each with SVG attributes


class Slicer:
    """Draws a box of an upright grid in its planes, all at one scale."""

    def __init__(
        self,
        shown: NDArray[np.bool_],
        affine: Affine,
        orientation: str | None,
        width: float,
        tall: float,
    ) -> None:
        """The planes together take at most `width`, and none is higher than `tall`.

        With no orientation the sides are unknown, and a picture is shown as it is stored.
        """
        self.box = tuple(_extent(shown, axis) for axis in range(3))
        self.axes = [shown.shape.index(1)] if 1 in shown.shape else list(PLANES)
        self._affine, self._is_mirrored = affine, orientation != "neurological"
        self._has_sides = orientation is not None
        mm = np.linalg.norm(affine[:3, :3], axis=0) * [part.stop - part.start for part in self.box]
        across, up = np.array([np.delete(mm, axis) for axis in self.axes]).T
        room = width - GAP * (len(self.axes) - 1)
        self._sizes = mm * min(room / across.sum(), tall / up.max())
        self.height = max(np.delete(self._sizes, axis)[1] for axis in self.axes)
        self.width = sum(np.delete(self._sizes, axis)[0] + GAP for axis in self.axes) - GAP

    def row(self, layers: Layers, at: Voxel, x: float, y: float, *, captions: bool = True) -> str:
        """The planes through a voxel, side by side."""
        parts = []
        for axis in self.axes:
            parts.append(self.plane(layers, axis, at[axis], x, y))
            width = np.delete(self._sizes, axis)[0]
            if captions:
                mm = round((self._affine @ [*at, 1])[axis])
                name = f"{PLANES[axis]}, " if self._has_sides else ""
                caption = f"{name}{'xyz'[axis]} = {mm} mm"
                parts.append(text(x + width / 2, y + self.height + 17, caption))
            x += width + GAP
        return "".join(parts)

    def plane(self, layers: Layers, axis: int, level: int, x: float, y: float) -> str:
        across, up = (other for other in range(3) if other != axis)
        width, height = self._sizes[[across, up]]
        # A sagittal plane faces left in either convention.
        step = -1 if across == 1 or self._is_mirrored else 1

        def cut(volume: NDArray[Any]) -> NDArray[Any]:
            plane = np.moveaxis(volume, axis, 0)[level][self.box[across], self.box[up]]
            return np.asarray(plane.T[::-1, ::step])

        top = y + (self.height - height) / 2
        size = f'width="{width:.1f}" height="{height:.1f}"'
        images = [np.rint(63 * np.clip(cut(layers.grey), 0, 1)).astype(np.uint8) * 4]
        if layers.tint is not None and layers.colours is not None:
            images.append(layers.colours[cut(layers.tint)])
        drawn = [
            f'<image {size} preserveAspectRatio="none" href="{data_url(_png(image), "png")}"/>'
            for image in images
        ]
        drawn += [_outline(cut(mask), width, height, style) for mask, style in layers.outlines]
        left, right = tuple(ENDS[across])[::step]
        sides = {left: (10, height / 2 + 5), right: (width - 10, height / 2 + 5)}
        sides[ENDS[up][1]] = (width / 2, 16)
        for paint in ('stroke="black" stroke-width="3"', 'fill="white"') if self._has_sides else ():
            drawn.append(f"<g {paint}>{''.join(text(*at, side) for side, at in sides.items())}</g>")
        return (
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{self.height:.1f}" '
            f'fill="black"/><g transform="translate({x:.1f} {top:.1f})">{"".join(drawn)}</g>'
        )


def greys(values: NDArray[Any]) -> NDArray[np.float32]:
    """From 0 to 1, over most of the range of what is not background."""
    known = values[np.isfinite(values)]
    if not (lit := known[known > known.min()] if known.size else known).size:
        return np.zeros(values.shape, np.float32)
    low, high = np.percentile(known, 1), np.percentile(lit, 99.5)
    return np.asarray(np.nan_to_num((values - low) / max(high - low, 1e-30)), np.float32)


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{words}</text>'


def svg(width: float, height: float, parts: Sequence[str]) -> str:
    """A whole picture. Its text must be numbers and fixed words alone."""
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width:.0f} {height:.0f}" '
        f'font-size="15" font-family="{FONT}" fill="{INK}"><rect {size} fill="white"/>'
        f"{''.join(parts)}</svg>"
    )


def _extent(mask: NDArray[np.bool_], axis: int) -> slice:
    """Where a mask lies along an axis, with a margin for the marks of the sides."""
    used = np.flatnonzero(mask.any(axis=tuple(other for other in range(3) if other != axis)))
    if not used.size:
        return slice(0, mask.shape[axis])
    margin = 1 + (used[-1] - used[0]) // 12
    return slice(max(used[0] - margin, 0), min(used[-1] + 1 + margin, mask.shape[axis]))


def _png(pixels: NDArray[np.uint8]) -> bytes:
    from PIL import Image

    image, file = Image.fromarray(np.ascontiguousarray(pixels)), io.BytesIO()
    image.thumbnail((MOST_PIXELS, MOST_PIXELS))
    image.save(file, "png")
    return file.getvalue()


def _outline(mask: NDArray[Any], width: float, height: float, style: str) -> str:
    scale = np.array([height, width]) / mask.shape
    path = contour_path(mask, scale, scale / 2)
    return f'<path d="{path}" fill="none" stroke-linejoin="round" {style}/>' if path else ""
