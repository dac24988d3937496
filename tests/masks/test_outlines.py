import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.measure import points_in_poly

from evenscan import InputError
from evenscan.masks.outlines import SIZE, contour_path, draw_case
from evenscan.masks.scans import find_scans
from tests.helpers import block, save_mask

SHAPE = (40, 30, 9)


def elements(picture, tag):
    return ElementTree.fromstring(picture.svg).findall(f"{{*}}{tag}")


def corners(path):
    points = np.array(re.findall(r"([\d.]+),([\d.]+)", path.get("d")), float)
    return points.min(axis=0), points.max(axis=0)


def test_it_opens_on_the_largest_disagreement(tmp_path):
    truth = block((5, 5, 2), (10, 10, 4), shape=SHAPE)
    guess = truth | block((5, 5, 6), (2, 2, 1), shape=SHAPE)
    guess[5:10, :, 3] = 0
    files = save_mask(tmp_path / "a.nii", truth), save_mask(tmp_path / "b.nii", guess)
    picture = draw_case(*files, None, None)
    assert picture.level == 3
    reference, predicted = elements(picture, "path")
    assert predicted.get("stroke-dasharray") and not reference.get("stroke-dasharray")
    assert predicted.get("stroke") != reference.get("stroke")
    assert not elements(draw_case(*files, (2,), None), "path")


def test_it_opens_where_the_reference_can_be_seen(tmp_path):
    """The masks disagree most in slices with no reference, or with only its tip."""
    truth = block((5, 5, 1), (6, 6, 2), shape=SHAPE) | block((5, 5, 3), (1, 1, 1), shape=SHAPE)
    guess = block((15, 5, 3), (20, 20, 4), shape=SHAPE) | block((5, 5, 1), (6, 3, 1), shape=SHAPE)
    files = [save_mask(tmp_path / f"{at}.nii", mask) for at, mask in enumerate([truth, guess])]
    picture = draw_case(*files, None, None)
    assert picture.level == 2 and "predicted: none here" in picture.svg
    alarm = draw_case(save_mask(tmp_path / "none.nii", 0 * truth), files[1], None, None)
    assert alarm.level in range(3, 7) and "reference: none here" in alarm.svg


def test_a_picture_with_no_sides_is_never_mirrored(tmp_path):
    Image.fromarray(block(shape=SHAPE)[..., 2] | np.tri(40, 30, -30, np.uint8)).save(
        mask := tmp_path / "a.png"
    )
    picture = draw_case(mask, mask, None, None, orientation="neurological")
    assert picture == draw_case(mask, mask, None, None)
    assert "R" not in [text.text for text in elements(picture, "text")]


@pytest.mark.parametrize("orientation", ["radiological", "neurological"])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
@pytest.mark.parametrize("flipped", [False, True])
def test_sides_aspect_and_scan_hold_in_any_storage_order(tmp_path, order, flipped, orientation):
    """The prediction, and the scan's bright spot, lie right of and before the reference."""
    affine = np.diag([1.0, 2.0, 3.0, 1.0])
    truth, guess = (block(at, (8, 8, 1), shape=SHAPE) for at in [(4, 4, 4), (26, 18, 4)])
    scan = save_mask(tmp_path / "scan.nii.gz", 100 * guess.astype(np.int16), affine)
    prediction = save_mask(tmp_path / "guess.nii", guess, affine)
    if flipped:
        truth, affine[0] = truth[::-1], [-1, 0, 0, SHAPE[0] - 1]
    reference = save_mask(tmp_path / "truth.nii", truth.transpose(order), affine[:, [*order, 3]])
    picture = draw_case(reference, prediction, None, scan, orientation=orientation)
    sides = {text.text: float(text.get("x")) for text in elements(picture, "text")}
    (start, stop), (own_start, own_stop) = map(corners, elements(picture, "path"))
    assert picture.level == 4
    from_left = [sides["R"], own_stop[0], start[0], sides["L"]]
    assert from_left == sorted(from_left, reverse=orientation == "neurological")
    assert own_stop[1] < start[1]
    assert (stop - start)[1] == pytest.approx(2 * (stop - start)[0], rel=0.01)
    data = base64.b64decode(elements(picture, "image")[0].get("href").partition(",")[2])
    bright = np.argwhere(np.array(Image.open(io.BytesIO(data))) > 127)[:, ::-1]
    assert bright.mean(axis=0) == pytest.approx((own_start + own_stop) / 2, abs=SIZE / 100)


def test_a_flat_image_is_drawn_over_its_scan(tmp_path):
    mask = save_mask(tmp_path / "mask.nii", block()[..., 2])
    picture = draw_case(mask, mask, None, mask)
    assert (picture.level, len(elements(picture, "image"))) == (0, 1)


def test_a_bad_scan_is_named(tmp_path):
    mask, far = save_mask(tmp_path / "mask.nii", block()), np.eye(4)
    far[:3, 3] = 500
    with pytest.raises(InputError, match=r"far\.nii: does not cover"):
        draw_case(mask, mask, None, save_mask(tmp_path / "far.nii", block(), far))
    (tmp_path / "text.nii.gz").write_text("no scan")
    with pytest.raises(InputError, match=r"text\.nii\.gz: cannot be read"):
        draw_case(mask, mask, None, tmp_path / "text.nii.gz")


def test_scans_are_found_by_their_cases(tmp_path):
    for name in ("a_0000.nii.gz", "a_0001.nii.gz", "b.nii", "c_0000_0000.nii", "other.nii"):
        (tmp_path / name).touch()
    found = find_scans(tmp_path, ["a", "b", "c_0000", "d"])
    names = {case: path.name for case, path in found.items()}
    assert names == {"a": "a_0000.nii.gz", "b": "b.nii", "c_0000": "c_0000_0000.nii"}
    with pytest.raises(InputError, match=r"no scan is named like a case.*CASE_0000"):
        find_scans(tmp_path, ["x", "y"])


def polygons(path):
    return [
        np.array([point.split(",")[::-1] for point in line.strip("M").split()], float)
        for line in path.split("Z")[:-1]
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_path_encloses_the_voxels_over_a_half_and_no_others(seed):
    smooth = 0.5 + ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(20, 30)), 1)
    scale, origin = np.array([200, 300]), np.array([7, -4])
    centres = np.indices(smooth.shape).reshape(2, -1).T * scale + origin
    is_clear = abs(smooth.ravel() - 0.5) > 0.001
    for plane in (smooth, smooth > 0.5):
        lines = polygons(contour_path(plane, scale, origin))
        inside = sum(points_in_poly(centres, line) for line in lines) % 2
        assert np.array_equal(inside[is_clear], (smooth > 0.5).ravel()[is_clear])


def test_a_straight_edge_keeps_only_its_ends():
    (line,) = polygons(contour_path(np.ones((9, 9), bool), np.ones(2), np.zeros(2)))
    assert len(line) == 8
    assert contour_path(np.zeros((9, 9), bool), np.ones(2), np.zeros(2)) == ""
