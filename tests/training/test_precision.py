import cv2
import numpy as np
import onnx
import pytest
from click.testing import CliRunner

from gleason_grader import Grader
from gleason_grader.cli import main
from gleason_grader.inference.embedded import AVX512_VNNI, EmbeddedModel
from gleason_grader.pipelines.repository import load_pipeline
from gleason_grader.training import precision
from gleason_grader.training.graphs import to_int8


def quantize(slide, out, *flags):
    return CliRunner().invoke(main, ["quantize", str(slide), "--out", str(out), *flags])


def test_int8_inception_gives_nearly_the_same_probabilities_on_other_patches(biopsy, pixels_of):
    pipeline, pixels = load_pipeline("inception"), pixels_of(biopsy, 0.5)
    table = pipeline.manifest.preprocessing.table(pixels[0])
    patches = np.stack(
        [
            pipeline.manifest.preprocessing.apply(pixels[y:, 700:][:305, :305], table)
            for y in range(4000, 6400, 200)
        ]
    )
    graph = to_int8(pipeline.weights(), patches[::2])
    before, after = (EmbeddedModel(one)(patches[1::2], ["patch"])[0] for one in (pipeline.weights(), graph))
    assert 0 < np.abs(before - after).mean() < 0.03
    assert "AveragePool" not in {node.op_type for node in onnx.load_from_string(graph).graph.node}


@pytest.mark.parametrize("name", ["dense", "pyramid"])
def test_half_precision_copy_is_a_pipeline_that_grades_alike(tmp_path, small_slide, grader, name):
    run = quantize(small_slide, tmp_path / "half", "--precision", "half", "--pipeline", name)
    assert (run.exit_code, "changed on 0 of 1 slides" in run.output) == (0, True), run.output
    copy, original = (
        Grader(models=tmp_path).grade(small_slide, pipeline="half"),
        grader.grade(small_slide, pipeline=name),
    )
    assert copy.weights_sha256 != original.weights_sha256
    assert copy.tumor_area_mm2 == pytest.approx(original.tumor_area_mm2, rel=0.02)


def test_copy_that_grades_otherwise_is_not_kept(tmp_path, small_slide, monkeypatch):
    def spoiled(graph):
        model = onnx.load_from_string(graph)
        (bias,) = (one for one in model.graph.initializer if one.name == "classifier.bias")
        bias.CopyFrom(onnx.numpy_helper.from_array(np.array([0, 0, 0, 99], np.float32), bias.name))
        return model.SerializeToString()

    monkeypatch.setattr(precision, "to_half", spoiled)
    run = quantize(small_slide, tmp_path / "half", "--precision", "half")
    assert (run.exit_code, "changed on 1 of 1" in run.output, (tmp_path / "half").exists()) == (
        1,
        True,
        False,
    )


def test_cpu_feature_that_guards_8_bit_sums_is_the_right_one():
    assert cv2.getHardwareFeatureName(AVX512_VNNI) == "AVX512VNNI"
