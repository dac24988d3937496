"""What is read from a description, what is not, and the draft that it gives."""

import tomllib

import pandas as pd
import pytest

import evenscan
from evenscan.cli import main
from evenscan.datasets.documentation import NOT_FOUND
from tests.report.test_page import opened  # noqa: F401
from tests.support import dataset_pages
from tests.support.documents import WRITERS, answers


def values(audit):
    return audit.tables["dataset_values"].groupby("field").value.agg("; ".join).to_dict()


@pytest.mark.parametrize(
    ("text", "field", "expected"),
    [
        ("The dataset has 40 CT and MRI scans.", "modality", "CT; MRI"),
        ("The dataset has PET/CT scans, and PET is noisy.", "modality", "PET/CT"),
        ("Released in Oct 2020 by Mr Lab, this dataset shows a pet.", "modality", None),
        ("The dataset has 40 X-rays. MRI scans are not included.", "modality", "X-ray"),
        ("Unlike CT datasets, this dataset has ultrasound images.", "modality", "ultrasound"),
        ("Existing CT datasets are small. We release 90 MRI scans.", "modality", "MRI"),
        ("The dataset has X-rays. CT and MRI will be added later.", "modality", "X-ray"),
        ("| Modality | MR |\n|---|---|\n| Cases | 12 |", "modality", "MRI"),
        ("| Modality | Cases |\n|---|---|\n| US | 12 |", "n_cases", "12"),
        ("| Name | Modality | Cases |\n|-|-|-|\n| A | CT | 9 |\n| B | CT | 8 |", "modality", None),
        ("The data has masks of five classes.", "problem_type", "segmentation"),
        ("The images fall into three categories.", "problem_type", "classification"),
        ("Registration is required to get the data.", "problem_type", None),
        ("The dataset contains 2.7k chest radiographs.", "n_cases", "2700"),
        ("The dataset contains 336 images with TB and 326 images without.", "n_cases", None),
        ("# Ours\nThe LiTS dataset contains 201 scans.", "n_cases", None),
        ("## Related work\nThat dataset contains 201 scans.", "n_cases", None),
        ("Training: 90, test: 10", "n_test", "10"),
        ("The training and test sets have 70 and 31 cases, respectively.", "n_test", "31"),
        ("We use 80% for training and 20% for testing.", "n_train", None),
        ("The scans were acquired at three Dutch hospitals.", "countries", "Netherlands"),
        ("The scans were acquired at three Dutch hospitals.", "centres", "3"),
        ("Scans were collected in Atlanta, Georgia, USA.", "countries", "United States"),
        ("The dataset was created by researchers in Spain.", "countries", None),
        ("Scans from Ghana were annotated by doctors in India.", "countries", "Ghana"),
        ("Scans were acquired on a CT (Siemens, Erlangen, Germany).", "countries", None),
        ("No scans were collected in China.", "countries", None),
        ("Mortality of patients in Japan is high.", "countries", None),
        ("## Affiliations\nA hospital in Chile.", "countries", None),
        ("It has 53 males and 27 females.", "sex", "male 53, female 27"),
        ("The patients were 18-76 years old.", "age", "range 18 to 76"),
        ("Masks were drawn by a student and reviewed by a radiologist.", "annotators", None),
        ("No registration is required.", "registration", "no"),
        ("You cannot download the data without an account.", "registration", "yes"),
        ("Image registration is needed before analysis.", "registration", None),
        ("The data is available upon reasonable request.", "approval", "yes"),
        ("Ethics approval was obtained, and patients signed a consent form.", "approval", None),
        ("~~Apply for access.~~ <!-- Sign the agreement. -->", "approval", None),
    ],
)
def test_a_value_is_read_only_where_it_is_claimed_of_this_dataset(of_files, text, field, expected):
    assert values(of_files({"README.md": text})).get(field) == expected


@pytest.mark.parametrize(
    ("text", "item", "level"),
    [
        ("The scans are anonymized.", "deidentification", "partly"),
        ("Scans were anonymized by removing names and dates.", "deidentification", "sufficient"),
        ("The scans are not anonymized.", "deidentification", "unknown"),
        ("The ethics committee approved the study.", "ethics_approval", "partly"),
        ("The ethics committee approved it (no. 2019-114).", "ethics_approval", "sufficient"),
        ("## Preprocessing\n[More Information Needed]", "preprocessing", "unknown"),
        ("## Preprocessing\nThe usual steps.", "preprocessing", "partly"),
        ("The scans were resampled to 1 mm.", "preprocessing", "sufficient"),
        ("The inter-rater agreement was good.", "rater_variability", "partly"),
        ("The inter-rater Dice was 0.87.", "rater_variability", "sufficient"),
    ],
)
def test_an_item_is_sufficient_only_with_its_concrete_parts(of_files, text, item, level):
    row = of_files({"README.md": text}).tables["documentation"].set_index("item").loc[item]
    assert (row.level, row.reading) == (level, NOT_FOUND if level == "unknown" else "found")
    assert row.passage == ("" if level == "unknown" else text.split("\n")[-1])


def test_nothing_is_not_found_where_no_prose_was_read(of_record):
    assert set(of_record(name="a").tables["documentation"].reading) == {"not read"}


DISAGREEING = {
    "README.md": "The dataset contains 300 CT scans from Kenya.",
    "paper.html": "<p>Our dataset comprises 280 CT scans from Kenya.</p>",
}


def test_sources_that_disagree_stand_side_by_side(opened, of_files, tmp_path):  # noqa: F811
    audit = of_files(DISAGREEING)
    assert pd.isna(audit.datasets.n_cases[0])
    conflict = "README.md, line 1: 300; paper.html, line 1: 280"
    assert audit.tables["conflicts"]["values"].tolist() == [conflict]
    page = opened(audit.save(tmp_path / "out"), wait_for="#reuse td")
    rows = page.locator("#reuse tr", has_text="disputed").all_inner_texts()
    assert ["contains 300 CT" in rows[0], "comprises 280 CT" in rows[1]] == [True, True]


def test_a_record_overrides_prose(of_files):
    audit = of_files(
        DISAGREEING | {"record.toml": "countries = 'Ghana'\nsplits = {train=8, test=2}"}
    )
    row, evidence = audit.datasets.iloc[0], audit.tables["dataset_evidence"].set_index("field")
    assert (row.n_cases, row.countries, row.modality) == (10, "Ghana", "CT")
    assert set(evidence.status[["n_cases", "countries"]]) == {"overridden"}
    assert "countries" in set(audit.tables["conflicts"].field)


def test_a_page_calls_prose_overridden_only_where_it_differs(opened, of_files, tmp_path):  # noqa: F811
    audit = of_files(DISAGREEING | {"record.toml": "countries = 'Kenya'\nsplits = {train=8}"})
    page = opened(audit.save(tmp_path / "out"), wait_for="#reuse td")
    rows = " ".join(page.locator("#reuse tr", has_text="overridden").all_inner_texts())
    assert ["Cases\t280" in rows, "Countries" in rows] == [True, False]


def test_a_draft_has_its_quotations_and_counts_as_an_observer(tmp_path, capsys):
    text = "300 CT scans from Kenya, all anonymized.\n\n# License\nCC BY 4.0. Ask before you sell."
    (readme := tmp_path / "livers.md").write_text(text)
    command = ["dataset", str(readme), "--draft", str(draft := tmp_path / "draft.toml")]
    assert main(command) == 0
    assert "# livers.md, line 1: “300 CT scans from Kenya, all anonymized.”" in draft.read_text()
    assert answers(evenscan.dataset(draft)) == "uuu"
    draft.write_text(draft.read_text().replace(' Ask before you sell."', '"'))
    assert main(command) == 2
    assert "exists already" in capsys.readouterr().err
    assert answers(evenscan.dataset(draft)) == "yyy"
    ratings = "documentation = {deidentification = 'partly', geography = 'partly'}"
    (person := tmp_path / "person.toml").write_text(f"name = 'livers'\n{ratings}")
    agreement = evenscan.dataset([draft, person]).tables["agreement"].set_index("item")
    assert agreement.n_agreed.to_dict() == {"geography": 0, "deidentification": 1}


def test_a_draft_of_several_datasets_is_refused_before_anything_is_written(of_files, tmp_path):
    whole = of_files(DISAGREEING, draft=tmp_path / "folder.toml")
    assert "# cases = ? The sources give 300 and 280." in whole.draft()
    with pytest.raises(evenscan.InputError, match="put the files of one dataset into a folder"):
        paths = sorted((tmp_path / "set").iterdir())
        evenscan.dataset(paths, draft=tmp_path / "two.toml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


LICENCES = [
    "CC BY (Attribution)",
    "CC BY-SA (Attribution-ShareAlike)",
    "CC BY-ND (Attribution-NoDerivs)",
    "CC BY-NC (Attribution-NonCommercial)",
    "CC BY-NC-SA (Attribution-NonCommercial-ShareAlike)",
    "CC BY-NC-ND (Attribution-NonCommercial-NoDerivs)",
]
CATEGORIES = [
    "Classification",
    "Detection",
    "Localization",
    "Modeling",
    "Prediction",
    "Reconstruction",
    "Registration",
    "Retrieval",
    "Segmentation",
    "Tracking",
]


def task_of_design(name, licence, category, modality, organ, country):
    """A task in the form's layout. The questions are shortened, and keep their traps."""

    def item(heading, *paragraphs):
        return [("h3", heading), *(p if isinstance(p, tuple) else ("p", p) for p in paragraphs)]

    examples = ["Examples:", *(("li", text) for text in LICENCES)]
    return [
        ("h1", name),
        *item("Organizers", "a) Provide the team.", "A group with patients from Austria."),
        *item("Participation policies", "a) Define the policy.", "Private data may not be used."),
        *item("Data usage agreement", "Clarify the use of the data.", *examples, licence),
        *item("Code availability", "a) Provide the software's terms.", "Apache 2.0"),
        *item(
            "Task category(ies)",
            *("State the task category(ies)", "Examples:"),
            *(("li", text) for text in CATEGORIES),
            category,
        ),
        *item(
            "Cohorts",
            "a) Describe the target cohort.",
            "Any patients in China aged 1 to 99.",
            "b) Describe the challenge cohort.",
            "Patients aged 40 to 80.",
        ),
        *item("Imaging modality(ies)", "Specify the technique.", modality),
        *item("Target entity(ies)", "a) Describe the origin (e.g. brain shown in CT data).", organ),
        *item("Data source(s)", "c) Specify the centres.", f"Two sites: a clinic in {country}."),
        *item(
            "Training and test case characteristics",
            "a) State what is meant by one case.",
            "Examples:",
            ("li", "Training and test cases both represent a CT image of a human brain."),
            "One exam.",
            "b) State the number of training, validation and test cases.",
            "Training: 120 cases. Test: 60 cases.",
        ),
        *item("Data pre-processing method(s)", "Describe the pre-processing.", "N/A"),
    ]


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_design_document_gives_its_tasks_and_not_the_forms_examples(tmp_path, suffix):
    parts = [
        ("h1", "Organs 2026: Structured description of the challenge design"),
        *[("h3", "Challenge acronym"), ("p", "Provide a short name."), ("p", "ORG")],
        *task_of_design("TASK 1: Livers", LICENCES[0], "Tracking", "MRI", "Liver", "Kenya"),
        *task_of_design("TASK 2: Eyes", LICENCES[5], "Detection", "OCT", "Retina", "Peru"),
        *task_of_design("TASK 3: Blank", "N/A", "N/A", "N/A", "N/A", "town"),
    ]
    WRITERS[suffix](parts, path := tmp_path / f"design.{suffix}")
    audit = evenscan.dataset(path, draft=tmp_path / "draft.toml")
    columns = ["dataset", "licence", "commercial_use", "problem_type", "modality", "anatomy"]
    for table in (audit.datasets, evenscan.dataset(tmp_path / "draft.toml").datasets):
        assert table[[*columns, "countries", "n_cases"]].to_numpy().tolist() == [
            ["ORG: Livers", "CC-BY", "yes", "tracking", "MRI", "liver", "Kenya", 180],
            ["ORG: Eyes", "CC-BY-NC-ND", "no", "detection", "OCT", "eye", "Peru", 180],
            ["ORG: Blank", "", "unknown", "", "", "", "", 180],
        ]
    first = tomllib.loads(audit.draft())["tasks"][0]
    assert first["age"] == "range 40 to 80"
    assert "preprocessing" not in first["documentation"][0]


def test_the_pages_that_the_rules_were_developed_on(data):
    outcomes = dataset_pages.scored(dataset_pages.halves()[0])
    shares = pd.crosstab(outcomes.field, outcomes.outcome, normalize="index")
    assert (shares.right[["modality", "task"]] >= 0.85).all()
