import json

import numpy as np
from PIL import Image
from processes import gleason


def test_failed_slides_are_counted_and_named(tmp_path, small_slide, grader):
    group = grader.grade(small_slide).grade_group
    (tmp_path / "t.csv").write_text(f"path,grade_group\n{small_slide},{group}\nlost.tiff,2\n")
    run = gleason("evaluate", tmp_path / "t.csv", "--json", "--out", tmp_path / "out")
    report = json.loads(run.stdout)
    assert (report["n"], report["failed"], report["accuracy"]) == (2, 1, 0.5)
    assert {"quadratic_kappa", "macro_f1", "sensitivity", "specificity"} <= set(report)
    assert "lost.tiff" in run.stderr
    assert Image.open(tmp_path / "out" / "evaluation.png").width > 1000


def test_patches_take_their_centres_class_and_glass_is_not_benign(tmp_path, drawing):
    Image.fromarray(drawing[400:500, 300:400]).save(tmp_path / "small.png")
    Image.fromarray(np.full((200, 200, 3), 250, np.uint8)).save(tmp_path / "glass.png")
    (tmp_path / "t.csv").write_text("path,mpp,label\nsmall.png,1,gp5\nglass.png,1,stroma\n")
    small, glass = json.loads(
        gleason("evaluate", tmp_path / "t.csv", "--json", "--pipeline", "inception").stdout
    )["items"]
    assert (small["truth"], glass["called"]) == ("gp4+", "not_gradable")
    assert small["called"] in ("benign", "gp3", "gp4+")
    assert "1 not gradable" in gleason("evaluate", tmp_path / "t.csv").stdout
