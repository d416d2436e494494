import json
import subprocess
import sys

import numpy as np
import pytest
from making import write_dicom, write_tiff
from processes import free_port, gleason

from gleason_grader import Finding, GleasonError


def test_bad_files_get_one_line_each_and_the_rest_are_graded(tmp_path, small_slide):
    whole = small_slide.read_bytes()
    bad = {
        "empty.tiff": b"",
        "head.tiff": whole[:100],
        "half.tiff": whole[: len(whole) // 2],
        "notes.svs": b"text",
    }
    for name, content in bad.items():
        (tmp_path / name).write_bytes(content)
    run = gleason("grade", "--json", "missing.tiff", *bad, small_slide, cwd=tmp_path)
    assert run.returncode == 1
    assert [line.split(": ")[1] for line in run.stderr.splitlines()] == ["missing.tiff", *bad]
    assert json.loads(run.stdout)["slide"] == str(small_slide)


def test_real_slide_cut_anywhere_is_an_error(tmp_path, biopsy, grader, capfd):
    whole = biopsy.read_bytes()
    for share in (0.001, 0.3, 0.6, 0.9, 0.95, 0.99, 0.9999):
        (tmp_path / "cut.tiff").write_bytes(whole[: int(len(whole) * share)])
        with pytest.raises(GleasonError, match="cut short"):
            grader.grade(tmp_path / "cut.tiff")
    assert capfd.readouterr().err == ""


def test_json_spells_out_zeros_and_leaves_out_a_grade_that_does_not_exist(tmp_path):
    run = gleason(
        "grade", "--json", write_tiff(tmp_path / "glass.tiff", np.full((512, 512, 3), 250, np.uint8))
    )
    result = json.loads(run.stdout)
    assert (run.returncode, result["finding"]) == (0, "FINDING_NOT_GRADABLE")
    assert (result["tumor_area_mm2"], result["patterns"]) == (0, [])
    assert not {"grade_group", "primary_pattern", "adjusted_grade_group"} & set(result)


def test_coarse_scan_asks_for_review_and_a_coarser_one_is_not_graded(grader, small_slide):
    assert any("coarser" in reason.message for reason in grader.grade(small_slide, mpp=1.6).review_reasons)
    assert grader.grade(small_slide, mpp=2.2).finding == Finding.FINDING_NOT_GRADABLE


def test_slides_with_one_name_keep_their_own_results(tmp_path, drawing):
    slides = [write_tiff(tmp_path / f"{n}" / "a.tiff", drawing[: 300 * n]) for n in (1, 2)]
    assert gleason("grade", *slides, *slides, "--out", tmp_path / "out").returncode == 0
    saved = [json.loads(path.read_text())["slide"] for path in tmp_path.glob("out/*/result.json")]
    assert sorted(saved) == list(map(str, slides))


def test_demo_is_marked_as_synthetic():
    run = gleason("demo")
    assert run.returncode == 0
    assert "SYNTHETIC" in run.stderr
    assert all(word in run.stdout for word in ("synthetic-core", "Finding", "research use"))


def test_absent_server_is_one_line(small_slide):
    run = gleason("grade", small_slide, "--server", f"127.0.0.1:{free_port()}")
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "cannot reach" in run.stderr


def test_unprotected_server_keeps_to_loopback():
    run = gleason("serve", "--listen", "0.0.0.0:0")
    assert run.returncode == 1
    assert "--behind-mesh" in run.stderr


def test_help_imports_nothing_heavy():
    code = "import sys, gleason_grader.cli; sys.exit('numpy' in sys.modules or 'grpc' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_folder_is_graded_and_a_rerun_skips_what_is_finished(tmp_path, drawing):
    write_tiff(tmp_path / "in" / "a.tiff", drawing[:400])
    write_dicom(tmp_path / "in" / "b", drawing[:500])

    def rewritten(*flags):
        before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/*/result.json")}
        run = gleason("grade", tmp_path / "in", "--out", tmp_path / "out", "--json", *flags)
        assert (run.returncode, run.stdout.count("\n")) == (0, 2)
        return sum(path.stat().st_mtime_ns != before.get(path) for path in tmp_path.glob("out/*/result.json"))

    assert [rewritten(), rewritten()] == [2, 0]
    old = (tmp_path / "out" / "a" / "result.json").read_text()
    write_tiff(tmp_path / "in" / "a.tiff", drawing[:450])
    assert [
        rewritten(),
        rewritten(),
        rewritten("--mpp", 0.9),
        rewritten("--mpp", 0.9, "--pipeline", "pyramid"),
    ] == [2, 0, 2, 2]
    assert next(tmp_path.glob("out/a-replaced-*/result.json")).read_text() == old


def test_doctor_says_what_would_be_read_and_what_is_wrong(tmp_path, drawing, triton):
    run = gleason("doctor", write_tiff(tmp_path / "s.tiff", drawing, 0.25), "--triton", triton)
    assert run.returncode == 0
    assert all(
        words in run.stdout for words in ("OpenSlide", "0.25 × 0.25 µm/px", "(1/4, 1 µm/px)", "holds the")
    )
    run = gleason(
        "doctor", write_tiff(tmp_path / "s.tiff", drawing, None), "--server", f"127.0.0.1:{free_port()}"
    )
    assert (run.returncode, run.stdout.count("PROBLEM")) == (1, 2)
