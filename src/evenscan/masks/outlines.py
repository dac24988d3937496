"""One slice of a case as an SVG picture: the reference's outline, and the prediction's."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenscan.masks import runs
from evenscan.masks.files import MaskFile
from evenscan.masks.grid import Grid
from evenscan.masks.labels import Labels
from evenscan.masks.reading import read_mask, read_pair
from evenscan.masks.runs import Integers
from evenscan.masks.scans import sample_scan, windowed

SIZE, KEY_HEIGHT = 320, 28
MARGIN = 1.35  # the view's width over the masks'
LEAST_VIEW_MM, LEAST_SCAN_VIEW_MM = 40, 140
LEAST_SHOWN = 0.5  # of the reference's largest cross-section
ENDS = ("LR", "PA", "IS")  # of each world axis, from its negative end
HALO = 'stroke="#10161d" stroke-opacity="0.6" stroke-width="3.5" stroke-linejoin="round"'
STYLES = {
    "reference": 'stroke="#56b4e9"',
    "predicted": 'stroke="#ffb000" stroke-dasharray="5 3"',
}


@dataclass(frozen=True)
class CasePicture:
    """The picture of one slice."""

    svg: str  # its text is numbers and fixed words alone
    level: int  # the slice that is shown, counted from 0 as in the reference's file


@dataclass(frozen=True, eq=False)
class _View:
    """The plane in which a grid is shown: axial, or a 2D image's own."""

    grid: Grid
    through: int
    axes: tuple[int, int]  # the grid's axes that run down and across
    toward: tuple[int, int]  # the world axis that each follows
    is_mirrored: bool  # the patient's right is on the right

    @classmethod
    def of(cls, grid: Grid, orientation: str = "radiological") -> "_View":
        directions = abs(grid.affine[:3, :3] / grid.spacing)
        through = grid.shape.index(1) if 1 in grid.shape else int(directions[2].argmax())
        lower, upper = (a for a in range(3) if a != directions[:, through].argmax())
        down, across = sorted(set(range(3)) - {through}, key=lambda a: directions[lower, a])
        is_mirrored = lower == 0 and right_is_right(grid, orientation)
        return cls(grid, through, (down, across), (upper, lower), is_mirrored)

    @property
    def steps(self) -> NDArray[np.float64]:
        """The mm down and across the picture from one voxel to the next."""
        signs = np.where(self.grid.affine[self.toward, self.axes] > 0, -1, 1)
        signs[1] *= -1 if self.is_mirrored else 1
        return np.asarray(signs * self.grid.spacing[list(self.axes)])


def right_is_right(grid: Grid, orientation: str) -> bool:
    """Whether the patient's right goes on the picture's right.

    An image that does not say where it lies has no known sides, and is shown as it is stored.
    """
    return orientation == "neurological" and grid.frame == "world"


@dataclass(frozen=True, eq=False)
class _Mask:
    """The box around a mask, with its axes through, down and across the picture."""

    box: NDArray[np.bool_]
    corner: Integers

    @classmethod
    def of(cls, edges: Integers, view: _View) -> "_Mask":
        order, spans = [view.through, *view.axes], edges.reshape(-1, 2)
        box, corner = runs.paint(spans, np.ones(len(spans), bool), view.grid.shape)
        return cls(box.transpose(order), corner[order])

    def plane(self, level: int, view: _View) -> NDArray[np.bool_]:
        plane = np.zeros([view.grid.shape[axis] for axis in view.axes], bool)
        if 0 <= (at := level - self.corner[0]) < len(self.box):
            plane[tuple(map(slice, self.corner[1:], self.stop[1:]))] = self.box[at]
        return plane

    @property
    def stop(self) -> Integers:
        return np.asarray(self.corner + np.array(self.box.shape))


def draw_case(
    reference: MaskFile | Path,
    prediction: MaskFile | Path,
    labels: Labels,
    scan: Path | None,
    *,
    resample: bool = False,
    orientation: str = "radiological",
) -> CasePicture:
    """Outline one region, in the slice of `telling_voxel`. An unusable file raises InputError."""
    volume, predicted = read_pair(reference, read_mask(reference), prediction, resample)
    view = _View.of(volume.grid, orientation)
    edges = {"reference": volume.select(labels), "predicted": predicted.select(labels)}
    masks = {name: _Mask.of(voxels, view) for name, voxels in edges.items() if voxels.size}
    shape = np.array(volume.grid.shape)[[view.through, *view.axes]]
    start = np.min([mask.corner for mask in masks.values()] or [shape * 0], axis=0)
    stop = np.max([mask.stop for mask in masks.values()] or [shape], axis=0)
    level = int(telling_voxel(volume.grid, *edges.values())[view.through])

    least = LEAST_SCAN_VIEW_MM if scan else LEAST_VIEW_MM
    whole, needed = (abs(extent[1:] * view.steps).max() for extent in (shape, stop - start))
    width = max(MARGIN * needed, min(least, whole))
    frame = _Frame((start + stop - 1)[1:] / 2, view.steps * SIZE / width)
    planes = {name: mask.plane(level, view) for name, mask in masks.items()}
    parts = []
    if scan:
        array_axes = reference.reading.array_axes if isinstance(reference, MaskFile) else None
        parts.append(_backdrop(scan, array_axes, view, frame, level, list(planes.values())))
    origin = SIZE / 2 - frame.centre * frame.pixels
    lines = {
        name: contour_path(it, frame.pixels, origin) for name, it in planes.items() if it.any()
    }
    if scan:  # a dark edge keeps the lines apart from bright tissue
        parts.append(f'<g><path d="{"".join(lines.values())}" fill="none" {HALO}/></g>')
    parts += [
        f'<path d="{line}" fill="none" stroke-width="2" {STYLES[name]}/>'
        for name, line in lines.items()
    ]
    shown = {name: name in lines for name in STYLES}
    size = f'width="{SIZE}" height="{SIZE + KEY_HEIGHT}"'
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {SIZE} {SIZE + KEY_HEIGHT}" '
        'font-family="Helvetica, Arial, Liberation Sans, sans-serif" font-size="12" fill="white">'
        f'<rect {size} fill="#10161d"/>{"".join(parts)}{_marks(view, width)}{_key(shown)}</svg>'
    )
    return CasePicture(svg, level)


def telling_voxel(grid: Grid, reference: Integers, predicted: Integers) -> Integers:
    """The voxel at which a case is first shown, given both masks as runs.

    Its slice is where they disagree most, of those that show enough of the reference. It is the
    voxel of the reference, or else of the prediction, that is nearest that cross-section's centre.
    """
    if not (reference.size or predicted.size):
        return np.array([n // 2 for n in grid.shape])
    view = _View.of(grid)
    masks = [_Mask.of(edges, view) for edges in (reference, predicted) if edges.size]
    areas = masks[0].box.sum(axis=(1, 2))
    levels = masks[0].corner[0] + np.flatnonzero(areas >= LEAST_SHOWN * areas.max())
    level = max(levels, key=lambda at: _disagreement([mask.plane(at, view) for mask in masks]))
    inside = np.argwhere(masks[0].plane(level, view))
    voxel = np.full(3, level)
    voxel[list(view.axes)] = inside[((inside - inside.mean(axis=0)) ** 2).sum(axis=1).argmin()]
    return voxel


def _disagreement(planes: list[NDArray[np.bool_]]) -> tuple[int, int]:
    """The voxels in one mask alone, and then, to settle ties, those in either."""
    either = int(np.count_nonzero(planes[0] | planes[-1]))
    return either - int(np.count_nonzero(planes[0] & planes[-1])) * (len(planes) - 1), either


@dataclass(frozen=True, eq=False)
class _Frame:
    """The part of a slice that the picture shows, and its scale."""

    centre: NDArray[np.float64]  # the voxel in the middle of the picture
    pixels: NDArray[np.float64]  # down and across, for each voxel


def contour_path(plane: NDArray[Any], scale: NDArray[Any], origin: NDArray[Any]) -> str:
    """The closed lines where a plane is 0.5, as an SVG path with its first voxel at `origin`."""
    from skimage.measure import find_contours

    lines = []
    for contour in find_contours(np.pad(plane, 1), 0.5):
        (down, across), points = np.diff(contour, axis=0).T, contour[:-1] - 1
        turns = down * np.roll(across, 1) != across * np.roll(down, 1)
        corners = (points[turns] * scale + origin).tolist()
        lines += [f"M{' '.join(f'{x:.1f},{y:.1f}' for y, x in corners)}Z"] if corners else []
    return "".join(lines)


def _backdrop(
    scan: Path,
    array_axes: str | None,
    view: _View,
    frame: _Frame,
    level: int,
    planes: list[NDArray[np.bool_]],
) -> str:
    from PIL import Image
    from scipy import ndimage

    offsets = (np.indices((SIZE, SIZE)) + 0.5 - SIZE / 2) / frame.pixels[:, None, None]
    places = np.full((3, SIZE, SIZE), float(level))
    places[list(view.axes)] = in_plane = offsets + frame.centre[:, None, None]
    values = sample_scan(scan, view.grid, places, array_axes)
    outlined = np.zeros((SIZE, SIZE), bool)
    for plane in planes:
        outlined |= ndimage.map_coordinates(plane, in_plane, order=0)
    file = io.BytesIO()
    Image.fromarray(windowed(values, outlined)).save(file, "jpeg", quality=88)
    url = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return f'<image width="{SIZE}" height="{SIZE}" href="{url}"/>'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    halo = 'stroke="#10161d" stroke-width="3" paint-order="stroke"'
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" {halo}>{text}</text>'


def _marks(view: _View, width_mm: float) -> str:
    """The patient's sides, and a scale."""
    (_, top), (right, left) = (tuple(ENDS[axis]) for axis in view.toward)
    if view.is_mirrored:
        left, right = right, left
    power = 10 ** np.floor(np.log10(width_mm / 4))
    bar = max(step * power for step in (1, 2, 5) if step * power <= width_mm / 3.99)
    sides = _text(11, SIZE / 2 + 4, left) + _text(SIZE - 11, SIZE / 2 + 4, right)
    return (
        (sides + _text(SIZE / 2, 16, top)) * (view.grid.frame == "world")
        + _text(10, SIZE - 14, f"{bar:g} {'mm' if view.grid.in_mm else 'pixels'}", "start")
        + f'<rect x="10" y="{SIZE - 9}" width="{bar * SIZE / width_mm:.1f}" height="2"/>'
    )


def _key(shown: dict[str, bool]) -> str:
    y = SIZE + KEY_HEIGHT / 2
    return "".join(
        f'<line x1="{x}" x2="{x + 21}" y1="{y:g}" y2="{y:g}" stroke-width="2" {style}/>'
        + _text(x + 27, y + 4, name if shown[name] else f"{name}: none here", "start")
        for x, (name, style) in zip((10, SIZE // 2 + 4), STYLES.items(), strict=True)
    )
