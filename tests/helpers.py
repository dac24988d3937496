import nibabel
import numpy as np
import pandas as pd

import evenscan


def save_mask(path, array, affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(array, np.eye(4) if affine is None else affine), path)
    return path


def block(start=(2, 3, 1), size=(5, 4, 3), label=1, shape=(12, 11, 7)):
    mask = np.zeros(shape, np.uint8)
    mask[tuple(slice(at, at + n) for at, n in zip(start, size, strict=True))] = label
    return mask


def cohort(n=60, gap=0.0, spread=0.05, seed=0):
    """Dice values that are lower by `gap` for women."""
    rng = np.random.default_rng(seed)
    sex = np.resize(["F", "M"], n)
    dice = np.clip(rng.normal(0.8, spread, n) - gap * (sex == "F"), 0, 1).round(4)
    columns = {"dice": dice, "sex": sex, "age": rng.integers(20, 90, n)}
    return pd.DataFrame({"case": [f"c{at:04d}" for at in range(n)], **columns})


def classified(n=400, seed=0):
    """Calibrated probabilities."""
    rng = np.random.default_rng(seed)
    prob = rng.beta(1, 2, n).round(4)
    return (
        cohort(n).drop(columns="dice").assign(label=(rng.random(n) < prob).astype(int), prob=prob)
    )


def quick_audit(results, **options):
    return evenscan.audit(results, **{"resamples": 200, "only": "gaps", "by": "sex", **options})


def one(table, **selection):
    for name, value in selection.items():
        table = table[table[name] == value]
    assert len(table) == 1
    return table.iloc[0]


def assert_same_gaps(found, wanted, ignore=("model",)):
    for name in ("gaps", "groups"):
        frames = (audit.tables[name].drop(columns=list(ignore)) for audit in (found, wanted))
        pd.testing.assert_frame_equal(*frames)
