"""The Python API."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypedDict

from gleason_grader.errors import BadRequestError
from gleason_grader.grading.grade import collect, grade
from gleason_grader.grading.result import describe
from gleason_grader.pipelines.repository import load_pipeline, manifests
from gleason_grader.slides.files import printable
from gleason_grader.tiling.tiler import Tiler
from gleason_grader.v1.grading_pb2 import GetPipelineResponse, GradeSlideRequest, SlideResult

if TYPE_CHECKING:
    from gleason_grader.rpc.channel import Credentials


class Names(TypedDict, total=False):
    """The caller's names for a slide, echoed in its result and reports. `slide` is by default its path."""

    slide: str
    accession: str
    specimen: str
    site: str


class Grader:
    """Grades slides in this process or, given `server` as HOST:PORT, on a grading service.

    In this process, `models` is a folder of further pipelines and `threads` the number of cores to use.
    With a server, `timeout_s` limits each slide, uploading and waiting included, and `credentials`
    holds the certificates or token.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        models: str | PathLike[str] | None = None,
        threads: int | None = None,
        timeout_s: float = 3600,
        credentials: "Credentials | None" = None,
    ) -> None:
        self._models, self._tiler = Path(models) if models else None, Tiler(threads=threads)
        self._client = None
        if server and models:
            raise BadRequestError("a server uses its own pipelines; give --models to the server instead")
        if server:
            from gleason_grader.grading.client import Client

            self._client = Client(server, credentials, timeout_s)

    def grade(
        self,
        slide: str | PathLike[str],
        *,
        pipeline: str | None = None,
        mpp: float | None = None,
        names: Names | None = None,
        progress: Callable[[float], object] | None = None,
        reports: Callable[[str, bytes], object] | None = None,
    ) -> SlideResult:
        """Grade one slide, or raise a `GleasonError`.

        `mpp` is the resolution of level 0 in µm/px, and overrides the file's. `progress` is called with the
        share of the tissue that is done, and `reports` with the name and content of each report.
        """
        path = Path(slide)
        echoed: Names = {"slide": printable(path), **(names or {})}
        request = GradeSlideRequest(source={"mpp": mpp}, pipeline=pipeline, reports=bool(reports), **echoed)
        if self._client:
            updates = self._client.grade(path, request)
        else:
            loaded = load_pipeline(pipeline, self._models)
            updates = grade(
                request, self._tiler.tile(path, mpp, loaded), partial(self._tiler.pictures, path, mpp), loaded
            )
        result, files = collect(updates, progress)
        if reports:
            for name, content in files.items():
                reports(name, content)
        return result

    def pipelines(self) -> list[GetPipelineResponse]:
        """Each one's name, version, hash, scoring rule and licence."""
        if self._client:
            return self._client.pipelines()
        return [describe(load_pipeline(name, self._models)) for name in sorted(manifests(self._models))]

    def pipeline_sha256(self, pipeline: str | None = None) -> str:
        """What `SlideResult.pipeline_sha256` would be: it changes whenever the pipeline does."""
        if self._client:
            return self._client.pipeline_sha256(pipeline)
        return load_pipeline(pipeline, self._models).manifest.sha256

    def close(self) -> None:
        if self._client:
            self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
