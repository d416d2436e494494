"""Grading slides one after another, into the folder that `--out` names."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import click
from google.protobuf import json_format
from tqdm import tqdm

from gleason_grader.errors import GleasonError
from gleason_grader.grading.api import Grader, Names
from gleason_grader.grading.result import to_json
from gleason_grader.slides.files import content_sha256, printable, slide_file
from gleason_grader.v1.grading_pb2 import SlideOutcome, SlideResult

RESULT, REPORTS = "result.json", ("report.html", "regions.geojson")


@dataclass(frozen=True)
class Batch:
    grader: Grader
    pipeline: str | None
    out: Path | None

    def grade(self, slide: Path, mpp: float | None, names: Names, title: str) -> SlideOutcome:
        """An error goes to standard error and into the outcome."""
        try:
            if finished := self._finished(slide, mpp, names):
                return SlideOutcome(result=finished)
            with tqdm(
                desc=title,
                total=1,
                bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
                leave=False,
                disable=None,
            ) as bar:
                files: dict[str, bytes] = {}
                result = self.grader.grade(
                    slide,
                    pipeline=self.pipeline,
                    mpp=mpp,
                    names=names,
                    progress=lambda done: bar.update(done - bar.n),
                    reports=files.__setitem__ if self.out else None,
                )
            if self.out:
                self._set_aside(self.out / slide.stem, result)
                # The result goes last, as the mark that the folder is whole.
                write(
                    self.folder(slide, result.slide_sha256, names),
                    {**{name: files[name] for name in REPORTS}, RESULT: to_json(result).encode()},
                )
            return SlideOutcome(result=result)
        except GleasonError as error:
            click.echo(f"Error: {printable(slide)}: {error}", err=True)
            return SlideOutcome(result=SlideResult(**names), error=str(error))

    def folder(self, slide: Path, sha256: str, names: Names) -> Path:
        """Named for the slide, unless another slide of that name has its result there."""
        assert self.out
        saved = _read(self.out / slide.stem)
        free = not saved.finding or (saved.slide_sha256, saved.specimen) == (
            sha256,
            names.get("specimen", ""),
        )
        return self.out / (
            slide.stem if free else f"{slide.stem}-{digest(sha256 + names.get('specimen', ''))}"
        )

    def _set_aside(self, folder: Path, result: SlideResult) -> None:
        """A slide that was scanned again takes over its folder, and the old scan's result moves beside it."""
        old = _read(folder)
        if old.slide == result.slide and old.slide_sha256 != result.slide_sha256:
            aside = folder.with_name(f"{folder.name}-replaced-{digest(old.slide_sha256)}")
            write(
                aside,
                {
                    name: (folder / name).read_bytes()
                    for name in (*REPORTS, RESULT)
                    if (folder / name).exists()
                },
            )
            (folder / RESULT).unlink()

    def _finished(self, slide: Path, mpp: float | None, names: Names) -> SlideResult | None:
        """The saved result, if this program and pipeline made it from the same file and settings."""
        if not self.out or not (self.out / slide.stem / RESULT).exists():
            return None
        sha256 = content_sha256(slide_file(slide))
        folder = self.folder(slide, sha256, names)
        saved = _read(folder)
        wanted = {
            **names,
            "slide_sha256": sha256,
            "pipeline_sha256": self.grader.pipeline_sha256(self.pipeline),
            "program_version": version("gleason-grader"),
        }
        same = all(getattr(saved, key) == value for key, value in wanted.items()) and all(
            (folder / name).exists() for name in REPORTS
        )
        return saved if same and mpp == (saved.mpp if saved.mpp_overridden else None) else None


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def write(folder: Path, files: Mapping[str, bytes]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / f"{name}.part").write_bytes(content)
            (folder / f"{name}.part").replace(folder / name)
    except OSError as error:
        raise GleasonError(
            f"cannot write to {printable(folder)}: {error.strerror}; choose another --out"
        ) from error


def _read(folder: Path) -> SlideResult:
    try:
        return json_format.Parse((folder / RESULT).read_bytes(), SlideResult(), ignore_unknown_fields=True)
    except (OSError, ValueError, json_format.ParseError):
        return SlideResult()
