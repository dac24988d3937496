import numpy as np
import pandas as pd
import pytest

from evenscan import InputError
from tests.helpers import assert_same_gaps, cohort, one, quick_audit

FRAME = cohort(40)
NUMBERS = np.arange(101, 141)
TABLE = FRAME[["sex", "age"]].assign(patient_id=NUMBERS, study_id=NUMBERS + 5000, side="L")


def results(template):
    names = [template.format(**row, n=n) for n, row in enumerate(TABLE.to_dict("records"))]
    return pd.DataFrame({"case": names, "dice": FRAME.dice})


@pytest.mark.parametrize(
    "template",
    [
        "{patient_id}",
        "{patient_id}.0",
        "{patient_id}_{study_id}",
        "scan{study_id}_lesion",
        "/data/{patient_id}.nii.gz",
        "{patient_id}-{side}",
        "{patient_id}_visit{n}",
    ],
)
def test_names_are_matched_by_the_tables_own_columns(template):
    shuffled = TABLE.sample(frac=1, random_state=0)
    assert_same_gaps(quick_audit(results(template), cases=shuffled), quick_audit(FRAME))


def test_007_is_not_7():
    table = TABLE.assign(patient_id=[f"{n:04d}" for n in NUMBERS])
    with pytest.raises(InputError, match=r"no row matches.*101.*0101.*--case-pattern"):
        quick_audit(results("{patient_id}"), cases=table)


def test_two_columns_that_fit_differently_stop_the_run_until_a_pattern_decides():
    table = TABLE.assign(study_id=NUMBERS[::-1])
    with pytest.raises(InputError, match="fit both"):
        quick_audit(results("{patient_id}"), cases=table)
    found = quick_audit(results("{patient_id}"), cases=table, case_pattern="{patient_id}")
    assert_same_gaps(found, quick_audit(FRAME))


def test_a_table_of_patients_serves_all_their_cases():
    twice = pd.concat([results("x{n}a"), results("x{n}b")]).assign(patient_id=np.tile(NUMBERS, 2))
    women = one(quick_audit(twice, cases=TABLE).gaps.groups, group="F")
    assert (women.n_cases, women.n_patients) == (40, 20)


def test_a_pattern_can_supply_the_patient():
    twice = pd.concat([results("{patient_id}_a"), results("{patient_id}_b")]).assign(sex="F")
    assert quick_audit(twice, case_pattern="{patient}_{scan}").about["n_patients"] == 40


def test_unmatched_cases_and_rows_are_listed():
    found = quick_audit(results("{patient_id}")[1:], cases=TABLE[:-2])
    assert found.account[["case", "kind"]].to_numpy().tolist() == [
        ["139", "no_table_row"],
        ["140", "no_table_row"],
        ["101", "no_result"],
    ]
    assert one(found.gaps.groups, group="(missing)").n_cases == 2


def test_a_repeated_row_is_harmless_unless_it_conflicts():
    own = results("{patient_id}")
    assert_same_gaps(quick_audit(own, cases=pd.concat([TABLE, TABLE[:1]])), quick_audit(FRAME))
    with pytest.raises(InputError, match=r"row 41, column 'sex'.*case 101 on row 1"):
        quick_audit(own, cases=pd.concat([TABLE, TABLE[:1].assign(sex="M")]))


def test_two_patient_columns_that_disagree_stop_the_run():
    frame = FRAME.assign(patient=np.arange(40) // 2, subject_id=np.arange(40) // 4)
    with pytest.raises(InputError, match="--patient"):
        quick_audit(frame)
    assert quick_audit(frame, patient="subject_id").about["n_patients"] == 10


@pytest.mark.parametrize(
    ("counter", "name"), [("", "volume"), ("ID", "patient_id"), ("ID", "pseudonym")]
)
def test_a_row_counter_never_decides_the_join(tmp_path, counter, name):
    frame = FRAME.assign(**{name: [f"case_{n}" for n in range(40)]})
    for file, own in (
        ("r.csv", frame[[name, "dice"]]),
        ("c.csv", frame[[name, "sex"]].sample(frac=1, random_state=0)),
    ):
        own.set_axis(range(1, 41)).to_csv(tmp_path / file, index_label=counter)
    found = quick_audit(tmp_path / "r.csv", cases=tmp_path / "c.csv")
    assert list(found.gaps.groups.estimate) == pytest.approx(list(FRAME.groupby("sex").dice.mean()))


def test_cases_that_share_a_row_share_a_patient():
    twice = pd.concat([results("P{patient_id}_0"), results("P{patient_id}_1")])
    cases = TABLE[["sex"]].assign(ID=[f"P{n}" for n in NUMBERS])
    assert quick_audit(twice, cases=cases).about["n_patients"] == 40


def test_rows_are_cases_if_there_are_no_ids_and_nothing_to_join():
    assert_same_gaps(quick_audit(FRAME[["dice", "sex"]]), quick_audit(FRAME))
    with pytest.raises(InputError, match="--id"):
        quick_audit(FRAME[["dice", "sex"]], cases=TABLE)
