"""A real biopsy, through real processes."""

import json

import pytest
from processes import Service, fetch, gleason
from tritonclient.grpc import InferenceServerClient

from gleason_grader.errors import BrokenPipelineError
from gleason_grader.pipelines.repository import SHIPPED, Pipeline
from gleason_grader.tiling.tiler import Tiler


def graded(*arguments):
    run = gleason("grade", "--json", *arguments)
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout)


@pytest.mark.parametrize("pipeline", sorted(path.parent.name for path in SHIPPED.glob("*/pipeline.json")))
def test_biopsy_is_the_same_carcinoma_all_three_ways(biopsy, triton, tmp_path, pipeline):
    def inferences():
        with InferenceServerClient(triton) as client:
            return client.get_inference_statistics(pipeline).model_stats[0].inference_count

    embedded = graded(biopsy, "--pipeline", pipeline)
    assert embedded["finding"] == "FINDING_CARCINOMA"
    assert embedded["tissue_area_mm2"] == pytest.approx(1.3, rel=0.15)
    with Service("serve", tmp_path) as server:
        assert graded(biopsy, "--pipeline", pipeline, "--server", server.address) == embedded

    before = inferences()
    with (
        Service("tile", tmp_path, "--triton", triton) as tiling,
        Service("serve", tmp_path, "--tiling", tiling.address) as server,
    ):
        assert graded(biopsy, "--pipeline", pipeline, "--server", server.address) == embedded
        exposed = fetch(f"http://{server.http}/metrics")
    assert inferences() > before
    assert 'gleason_slides_total{finding="FINDING_CARCINOMA"' in exposed
    assert biopsy.stem not in exposed + "".join(log.read_text() for log in tmp_path.glob("*.log"))


def test_triton_must_hold_the_manifests_weights_and_version(triton, pyramid):
    for change in ({"weights_sha256": "0" * 64}, {"version": 99}):
        with pytest.raises(BrokenPipelineError):
            Tiler(triton).model(Pipeline(pyramid.folder, pyramid.manifest.model_copy(update=change)))
