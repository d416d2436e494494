import json
import shutil

import pytest
from google.protobuf import text_format
from onnxruntime import InferenceSession
from tritonclient.grpc import model_config_pb2

from gleason_grader.errors import BrokenPipelineError, UnknownPipelineError
from gleason_grader.pipelines.repository import SHIPPED, load_pipeline


@pytest.mark.parametrize("name", sorted(path.parent.name for path in SHIPPED.glob("*/pipeline.json")))
def test_shipped_config_agrees_with_its_graph(name):
    pipeline = load_pipeline(name)
    config = text_format.Parse((pipeline.folder / "config.pbtxt").read_text(), model_config_pb2.ModelConfig())
    session = InferenceSession(pipeline.weights(), providers=["CPUExecutionProvider"])
    in_graph = [
        (t.name, t.type, [d if isinstance(d, int) else -1 for d in t.shape[1:]])
        for t in [*session.get_inputs(), *session.get_outputs()]
    ]
    types = {model_config_pb2.TYPE_UINT8: "tensor(uint8)", model_config_pb2.TYPE_FP32: "tensor(float)"}
    assert [(t.name, types[t.data_type], list(t.dims)) for t in [*config.input, *config.output]] == in_graph
    assert [t.name for t in config.output] == [
        *(n.name for n in pipeline.manifest.geometry.networks),
        "novelty",
    ]


def test_unknown_pipeline_names_the_known_ones():
    with pytest.raises(UnknownPipelineError, match="pyramid"):
        load_pipeline("../pyramid")


def test_changed_weights_are_refused(tmp_path, pyramid):
    shutil.copytree(pyramid.folder, tmp_path / "mine")
    next(tmp_path.glob("mine/*/model.onnx")).write_bytes(b"other")
    with pytest.raises(BrokenPipelineError, match="changed"):
        load_pipeline("mine", tmp_path).weights()


def test_mistyped_manifest_names_the_field(tmp_path, pyramid):
    (tmp_path / "mine").mkdir()
    manifest = {**pyramid.manifest.model_dump(mode="json"), "scoring_rule": "best"}
    (tmp_path / "mine" / "pipeline.json").write_text(json.dumps(manifest))
    with pytest.raises(BrokenPipelineError, match="scoring_rule"):
        load_pipeline("mine", tmp_path)
