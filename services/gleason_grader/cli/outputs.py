"""The folder of results that `--out` names."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from google.protobuf import json_format

from gleason_grader.errors import GleasonError
from gleason_grader.grading.result import to_json
from gleason_grader.slides.files import content_sha256, printable, slide_file
from gleason_grader.v1.grading_pb2 import SlideResult

RESULT = "result.json"


@dataclass(frozen=True)
class Outputs:
    root: Path
    pipeline_sha256: str

    def finished(self, slide: Path, mpp: float | None) -> SlideResult | None:
        """The saved result, if this program and pipeline made it from the same bytes and resolution."""
        if not (self.root / slide.stem / RESULT).exists():
            return None
        sha256 = content_sha256(slide_file(slide))
        saved = _read(self._folder(slide, sha256))
        made = saved.slide_sha256, saved.pipeline_sha256, saved.program_version
        same = made == (sha256, self.pipeline_sha256, version("gleason-grader"))
        saved.slide = printable(slide)
        return saved if same and mpp == (saved.mpp if saved.mpp_overridden else None) else None

    def save(self, slide: Path, result: SlideResult) -> None:
        folder = self._folder(slide, result.slide_sha256)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{RESULT}.part").write_text(to_json(result) + "\n", "utf-8")
            (folder / f"{RESULT}.part").replace(folder / RESULT)
        except OSError as error:
            raise GleasonError(f"cannot write to {folder}: {error.strerror}; choose another --out") from error

    def _folder(self, slide: Path, sha256: str) -> Path:
        """Named for the slide, unless another slide of that name has its result there."""
        taken = _read(self.root / slide.stem).slide_sha256 not in ("", sha256)
        return self.root / (f"{slide.stem}-{sha256[:8]}" if taken else slide.stem)


def _read(folder: Path) -> SlideResult:
    try:
        return json_format.Parse((folder / RESULT).read_bytes(), SlideResult(), ignore_unknown_fields=True)
    except (OSError, ValueError, json_format.ParseError):
        return SlideResult()
