import numpy as np
import pytest

from evenscan import InputError
from tests.helpers import cohort, one, quick_audit


def sizes(values, /, by="x", **options):
    name = by.split(":")[0]
    found = quick_audit(cohort(len(values)).assign(**{name: values}), by=by, **options)
    return dict(zip(found.gaps.groups.group, found.gaps.groups.n_cases, strict=True)), " ".join(
        found.notes
    )


def test_bins_include_their_upper_edge():
    found, _ = sizes([39, 40, 40.5, 50, 51, "n/a"], "age:40,50")
    assert found == {"up to 40": 2, "over 40 to 50": 2, "over 50": 1, "(missing)": 1}


def test_automatic_bins_are_round_and_said():
    found, notes = sizes(np.linspace(21, 101, 400), "age")
    assert list(found) == ["up to 40", "over 40 to 60", "over 60 to 80", "over 80"]
    assert "40, 60 and 80" in notes


def test_few_numbers_and_coded_sites_are_categories():
    assert sizes(["1.5", "3", "3.0", "1,5"])[0] == {"1.5": 2, "3": 2}
    assert list(sizes(range(1, 13), "site")[0]) == [str(n) for n in range(1, 13)]


def test_a_word_among_ages_is_an_error():
    with pytest.raises(InputError, match="row 21, column 'age': 'old'"):
        sizes([*range(20, 40), "old"], "age")


def test_spellings_are_merged_and_near_misses_only_pointed_out():
    values = ["Hawaiian", "Hawaiian", "hawaiian ", "hawaian", "Not Available", "-", "None"]
    found, notes = sizes(values)
    assert found == {"hawaian": 1, "Hawaiian": 3, "None": 1, "(missing)": 2}
    assert "merged 'Hawaiian' and 'hawaiian'" in notes
    assert "'Hawaiian' (3) and 'hawaian' (1) look alike" in notes
    mapped, _ = sizes(values, values={"x": {"hawaian": "Hawaiian", "none": ""}})
    assert mapped == {"Hawaiian": 4, "(missing)": 3}
    assert "look alike" not in sizes(["Hospital A", "Hospital B", "HER2+", "HER2-"])[1]


def test_na_is_namibia_only_among_countries():
    assert sizes(["NA", "DE", "ZA"], "country")[0] == {"DE": 1, "NA": 1, "ZA": 1}
    assert sizes(["NA", "AP", "PA"], "view")[0] == {"AP": 1, "PA": 1, "(missing)": 1}


def test_an_intersection_is_the_cross_of_its_parts():
    frame = cohort(200)
    found = one(
        quick_audit(frame, by="sex+age:50").gaps.groups, attribute="sex+age", group="F & over 50"
    )
    assert found.estimate == pytest.approx(frame.query("sex == 'F' and age > 50").dice.mean())


def test_without_by_the_usual_columns_are_used_and_named():
    frame = cohort().assign(
        Manufacturer=np.resize(["GE", "GE", "Philips"], 60), fold=np.arange(60) % 5
    )
    found = quick_audit(frame, by=None)
    assert "Attributes: sex, age and manufacturer (--by)." in found.notes
    assert set(found.gaps.table.attribute) == {"sex", "age", "manufacturer"}
