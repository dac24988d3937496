"""Writes the demo's patients as ordinary scans, masks and a case table."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from zlib_ng import gzip_ng

from evenscan.synthetic.brains import grow_brains, scan_with
from evenscan.synthetic.lesions import CORE, RIM, SEATS, SHAPE, VOXEL_MM, grow_lesion, outline
from evenscan.tables.writing import write_csv

N_PATIENTS = 200
REGIONS = {"tumour": (RIM, CORE), "core": (CORE,)}
SITES = {"North": 0.4, "South": 0.35, "West": 0.25}
HARD_SEAT, HARD_SEAT_MM = "left back", 1.3
STEPS = {"scans": (1, 1, 2), "brain": (2, 2, 2)}  # their voxels, in those of the tumours' masks
MOST_WAITING = 4  # cases that are drawn and not yet written
NOTICE = """These files are synthetic. evenscan made them, and they show no real patient.

Planted biases:
- birch draws tumours too small at the site West.
- cedar draws tumours too small in patients over 70.
- alder draws tumours too small on the mobile scanner in patients with a BMI over 27. The audit is
  not asked about either column.
- All three draw tumours too small at the left back.
No model treats the sexes differently.
Every model's error is in mm, so all of them have a lower Dice on small lesions.
"""


@dataclass(frozen=True)
class Patient:
    """The attributes of one invented patient."""

    site: str
    age: int
    sex: str
    scanner: str
    bmi: float


@dataclass(frozen=True)
class Model:
    """An invented segmenter: its noise, and how much too small it draws a patient's tumour."""

    noise_mm: float
    shrink_mm: Callable[[Patient], float]


MODELS = {
    "alder": Model(1.3, lambda patient: 2.8 * (patient.scanner == "mobile" and patient.bmi > 27)),
    "birch": Model(1.0, lambda patient: 2.2 * (patient.site == "West")),
    "cedar": Model(1.1, lambda patient: 1.8 * (patient.age > 70)),
}


def write_cohort(folder: Path, *, seed: int) -> None:
    rows, writing = [], []
    for name in ("scans", "brain", "reference", *MODELS):
        (folder / name).mkdir(exist_ok=True)
    # One thread compresses some cases while the next are drawn, so the linear algebra gets none.
    with ThreadPoolExecutor(1) as pool, threadpool_limits(1):
        for row, images in _cases(seed):
            rows.append(row)
            name = f"{row['patient_id']}_{row['scan']}.nii.gz"
            writing.append(pool.submit(_write_case, folder, name, images))
            if len(writing) > MOST_WAITING:
                writing.pop(0).result()
    for written in writing:
        written.result()
    write_csv(pd.DataFrame(rows), folder / "cases.csv")
    (folder / "README.txt").write_text(NOTICE, "utf-8")


def _cases(seed: int) -> Iterator[tuple[dict[str, object], dict[str, NDArray[np.uint8]]]]:
    """Each case's row of the table, and its images by folder."""
    rng = np.random.default_rng(seed)
    # The brains have a stream of their own, so that they change no tumour and no patient.
    brains = grow_brains(np.random.default_rng([seed, 1]))
    for number in range(1, N_PATIENTS + 1):
        patient = Patient(
            site=str(rng.choice(list(SITES), p=list(SITES.values()))),
            age=int(np.clip(rng.normal(61, 13), 22, 92)),
            sex=str(rng.choice(["female", "male"])),
            scanner=str(rng.choice(["fixed", "mobile"])),
            bmi=round(float(np.clip(rng.normal(26.5, 4.5), 17, 42)), 1),
        )
        difficulty = rng.lognormal(0, 0.3)  # shared by all models, and by a patient's scans
        seat = str(rng.choice(list(SEATS)))
        for scan in range(1, 3 if rng.random() < 0.15 else 2):
            patient_id, lesion = f"synthetic-{number:03d}", grow_lesion(seat, rng)
            brain = brains[number % len(brains)]
            images = {"scans": scan_with(brain, lesion), "brain": brain.mask}
            images["reference"] = outline(lesion, rng)
            for name, model in MODELS.items():
                shrink = model.shrink_mm(patient) * rng.uniform(0.4, 1.6) + rng.normal(0, 0.4)
                shrink += HARD_SEAT_MM * (seat == HARD_SEAT)
                images[name] = outline(
                    lesion, rng, noise_mm=model.noise_mm * difficulty, shrink_mm=shrink
                )
            yield {"patient_id": patient_id, "scan": scan, **vars(patient)}, images


def _write_case(folder: Path, file: str, images: dict[str, NDArray[np.uint8]]) -> None:
    for name, voxels in images.items():
        steps = STEPS.get(name, (1, 1, 1))
        kept = np.ascontiguousarray(voxels[:: steps[0], :: steps[1], :: steps[2]].T)
        data = gzip_ng.compress(_header(steps) + kept.data, 2, mtime=0)
        (folder / name / file).write_bytes(data)


@cache
def _header(steps: tuple[int, ...]) -> bytes:
    """The start of a NIfTI file with every so many voxels along each axis."""
    affine = np.diag([*VOXEL_MM * np.array(steps), 1])
    affine[:3, 3] = -VOXEL_MM * (np.array(SHAPE) - 1) / 2
    blank = np.zeros(np.floor_divide(SHAPE, steps), np.uint8, order="F")
    image = nibabel.Nifti1Image(blank, affine)
    image.header["descrip"] = b"synthetic"
    return bytes(image.to_bytes()[: -blank.size])
