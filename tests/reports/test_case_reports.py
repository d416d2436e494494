import csv
import json

import pytest
from fhir.resources.R4B.bundle import Bundle as R4BBundle
from fhirclient.models.bundle import Bundle
from making import write_tiff
from processes import Service, gleason

from gleason_grader.cases.table import read_cases
from gleason_grader.errors import DataError
from gleason_grader.reports.wording import pattern_4_bin
from gleason_grader.v1.grading_pb2 import SlideResult

SCRIPT, HEADER = "<script>alert(1)<script>", "accession,subject,specimen,site,cores_taken,slide,stain"


@pytest.fixture(scope="module")
def table(tmp_path_factory, biopsy, pixels_of):
    folder, pixels = tmp_path_factory.mktemp("case"), pixels_of(biopsy, 1.0)
    for name, top in ((f"{SCRIPT}.tiff", 2200), ("a/ü #1.tiff", 2600), ("b/ü #1.tiff", 3000)):
        write_tiff(folder / name, pixels[top : top + 500])
    rows = [
        "../27,P 1,A,=1+1,1,lost.tiff,H&E",
        "../27,P 1,A,=1+1,1,p63.tiff,p63",
        "../27,P 1,B,前列腺 שמאל,2,a/ü #1.tiff,he",
        "../27,P 1,B,前列腺 שמאל,2,b/ü #1.tiff,H & E",
        f"../27,P 1,C,{SCRIPT},1,{SCRIPT}.tiff,Haematoxylin and eosin",
    ]
    (folder / "cases.csv").write_text("\n".join([HEADER, *rows]))
    return folder / "cases.csv"


def run_case(table, out, *flags):
    run = gleason("case", table, "--out", out, "--json", *flags)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1), run.stderr  # for the lost slide
    (folder,) = out.iterdir()
    return json.loads(run.stdout), folder


@pytest.fixture(scope="module")
def graded(table, tmp_path_factory):
    return run_case(table, tmp_path_factory.mktemp("out"))


def resources(folder):
    bundle = json.loads((folder / "fhir.json").read_text())
    Bundle(bundle, strict=True)
    R4BBundle.model_validate(bundle)
    urls = {entry["fullUrl"] for entry in bundle["entry"]}
    references = {part.split('"')[0] for part in json.dumps(bundle).split('"reference": "')[1:]}
    assert references <= urls and len(urls) == len(bundle["entry"])
    return [entry["resource"] for entry in bundle["entry"]]


def test_lost_slide_makes_the_case_incomplete_and_the_cancer_stays_visible(graded):
    case, folder = graded
    assert (case["finding"], case["incomplete"], case["positive_specimens"]) == ("FINDING_CARCINOMA", True, 2)
    assert [one["finding"] for one in case["specimens"]][:2] == ["FINDING_NOT_GRADABLE", "FINDING_CARCINOMA"]
    assert case["specimens"][0]["slides"][1]["skipped"] == "stained with p63"
    saved = [json.loads(path.read_text()) for path in folder.glob("*/result.json")]
    assert len({result["slide_sha256"] for result in saved}) == 3
    assert {result["accession"] for result in saved} == {"../27"}


def test_case_page_links_each_slide_most_urgent_first_and_text_stays_text(graded, page):
    for row in range(3):
        page.goto((graded[1] / "case.html").as_uri())
        link = page.locator("#slides a").nth(row)
        name = link.inner_text()
        link.click()
        assert name in page.inner_text("header") and "../27" in page.inner_text("header")
    page.go_back()
    rows = page.locator("#slides tr").all_inner_texts()[1:]
    assert ["Carcinoma" in row for row in rows] == [True] * 3 + [False] * 2
    assert "Failed" in rows[3] and "Skipped" in rows[4]
    assert all(text in page.inner_text("body") for text in (SCRIPT, "前列腺 שמאל", "=1+1", "Incomplete"))


def test_table_has_a_row_a_slide_and_no_formula(graded):
    with (graded[1] / "results.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["site"] for row in rows] == ["'=1+1"] * 2 + ["前列腺 שמאל"] * 2 + [SCRIPT]
    assert (rows[0]["finding"], rows[2]["finding"]) == ("", "carcinoma")
    assert "no such file" in rows[0]["problem"]


def test_bundle_is_valid_and_tied_to_the_caller(graded):
    report, *rest = resources(graded[1])
    assert (report["resourceType"], report["status"]) == ("DiagnosticReport", "preliminary")
    assert (report["identifier"], report["subject"]) == (
        [{"value": "../27"}],
        {"identifier": {"value": "P 1"}},
    )
    assert {resource["resourceType"] for resource in rest} == {"Specimen", "Observation", "Device"}
    highest = [r for r in rest if "Highest" in str(r.get("method")) and "94734-1" in str(r["code"])]
    assert [r["valueCodeableConcept"]["text"] for r in highest] == [
        f"ISUP grade group {graded[0]['highest']['grade_group']}"
    ]


def test_adjusted_group_is_never_coded_as_isup(table, tmp_path):
    case, folder = run_case(table, tmp_path, "--pipeline", "inception")
    assert list(case["highest"]) == ["adjusted_grade_group"]
    text = json.dumps(resources(folder))
    assert "not ISUP" in text
    assert not any(code in text for code in ("94734-1", "35266-6", "44641-9", "44642-7", "snomed"))
    assert all('"Gleason 4"' not in path.read_text() for path in folder.glob("*/regions.geojson"))


def test_services_give_the_same_reports(table, graded, tmp_path):
    with (
        Service("tile", tmp_path) as tiling,
        Service("serve", tmp_path, "--tiling", tiling.address) as server,
    ):
        _, folder = run_case(table, tmp_path / "out", "--server", server.address)
    here, there = (
        {p.relative_to(root): p.read_bytes() for p in root.rglob("*") if p.is_file()}
        for root in (graded[1], folder)
    )
    assert here == there


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("1,Q,B,left,1,b.svs,H&E", "another subject"),
        ("1,P,A,right,1,b.svs,H&E", "another site"),
        ("2,P,A,left,1,./a.svs,H&E", "another place for this slide"),
        (",P,A,left,1,b.svs,H&E", "accession is empty"),
        ("1,P,A,left,1,b.svs,Recut HnE", "stain is 'Recut HnE'"),
        ("1,P,A,left,1,b.svs,", "stain is ''"),
        ("1,P,A,left,1,b.svs,H&E level 2", "stain is 'H&E level 2'"),
    ],
)
def test_rows_that_contradict_or_leave_doubt_are_refused(tmp_path, second, message):
    (tmp_path / "c.csv").write_text(f"{HEADER}\n1,P,A,left,1,a.svs,H&E\n{second}\n")
    with pytest.raises(DataError, match=f"line 3: .*{message}"):
        read_cases(tmp_path / "c.csv")


@pytest.mark.parametrize(
    ("group", "percent", "name"),
    [(2, 5, "≤5%"), (2, 5.01, "6–10%"), (2, 41, ">40%"), (3, 60, "<61%"), (3, 90.1, ">90%"), (4, 99, "")],
)
def test_pattern_4_bins_are_closed_at_the_top(group, percent, name):
    assert pattern_4_bin(SlideResult(grade_group=group, pattern_4_percent=percent)) == name
