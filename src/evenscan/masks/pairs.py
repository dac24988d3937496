"""Scores of predictions against one reference, a region at a time."""

from dataclasses import dataclass

import numpy as np

from evenscan.masks.conventions import Convention
from evenscan.masks.surface import Surface
from evenscan.masks.volume import Box, Volume

Labels = tuple[int, ...] | None  # None stands for every non-zero label
Scores = dict[str, float | str]

OVERLAPS = ("dice", "iou", "precision", "recall")
DISTANCES = ("hd", "hd95", "assd")


@dataclass
class _Region:
    mask: Box | None
    n_voxels: int
    surface: Surface | None = None


class Scorer:
    """Holds a reference, so that its masks and surfaces are made once for all models."""

    def __init__(self, reference: Volume, convention: Convention, nsd_tolerance: float) -> None:
        self._reference = reference
        self._convention = convention
        self._nsd_tolerance = nsd_tolerance
        self._regions: dict[Labels, _Region] = {}
        self._voxel_ml = reference.grid.voxel_ml
        self._worst: Scores = {
            **dict.fromkeys((*OVERLAPS, "nsd"), 0.0),
            **dict.fromkeys(DISTANCES, convention.diagonal(reference.grid)),
        }

    def failure(self, labels: Labels, status: str) -> Scores:
        """The worst scores, for a prediction that is not there or cannot be used."""
        volume = self._region(labels).n_voxels * self._voxel_ml
        return {"status": status, **self._worst, "reference_ml": volume}

    def score(self, prediction: Volume, labels: Labels) -> Scores:
        """Score a prediction that is already laid on the reference's grid."""
        reference, predicted = self._region(labels), _select(prediction, labels)
        volumes: Scores = {
            "reference_ml": reference.n_voxels * self._voxel_ml,
            "predicted_ml": predicted.n_voxels * self._voxel_ml,
        }
        if reference.mask is None and predicted.mask is None:
            return {"status": "absent", **volumes}
        if reference.mask is None or predicted.mask is None:
            status = "false_alarm" if reference.mask is None else "missed"
            return {"status": status, **self._worst, **volumes}

        grid = self._reference.grid
        reference.surface = reference.surface or self._convention.surface(reference.mask, grid)
        surface = self._convention.surface(predicted.mask, grid)
        shared = _n_shared(reference.mask, predicted.mask)
        total = reference.n_voxels + predicted.n_voxels
        return {
            "status": "scored",
            "dice": 2 * shared / total,
            "iou": shared / (total - shared),
            "precision": shared / predicted.n_voxels,
            "recall": shared / reference.n_voxels,
            **self._convention.measure(reference.surface, surface, grid, self._nsd_tolerance),
            **volumes,
        }

    def _region(self, labels: Labels) -> _Region:
        if labels not in self._regions:
            self._regions[labels] = _select(self._reference, labels)
        return self._regions[labels]


def _select(volume: Volume, labels: Labels) -> _Region:
    mask = volume.select(labels)
    return _Region(mask, 0 if mask is None else int(np.count_nonzero(mask.voxels)))


def _n_shared(first: Box, second: Box) -> int:
    start, stop = list(map(max, first.start, second.start)), list(map(min, first.stop, second.stop))
    if any(low >= high for low, high in zip(start, stop, strict=True)):
        return 0
    return int(np.count_nonzero(first.window(start, stop) & second.window(start, stop)))
