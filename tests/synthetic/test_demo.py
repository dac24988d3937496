import nibabel
import numpy as np
from scipy import ndimage


def test_the_demo_finds_the_planted_biases_and_no_others(demo):
    audit, _ = demo
    found = {
        tuple(f.evidence[key] for key in ("model", "attribute", "group")) for f in audit.findings
    }
    assert {own for own in found if own[1] != "lesion_size"} == {
        ("birch", "site", "West"),
        ("cedar", "age", "over 70"),
    }
    assert audit.about["n_patients"] == 200 < audit.about["n_cases"]


def test_the_demo_writes_ordinary_files_that_say_they_are_synthetic(demo):
    _, folder = demo
    assert "Synthetic demo" in (folder / "report.html").read_text()
    images = [nibabel.load(path) for path in sorted((folder / "data/reference").iterdir())[:10]]
    assert len({(image.shape, image.affine.tobytes()) for image in images}) == 1
    for image in images:
        labels = np.asarray(image.dataobj)
        pieces = np.bincount(ndimage.label(labels)[0].ravel())[1:]
        assert pieces.max() > 0.99 * pieces.sum()
        assert set(np.unique(labels)) == {0, 1, 2}
