"""`gleason case`."""

import re
import sys
from pathlib import Path

import click

from gleason_grader.cli import options


@click.command()
@click.argument("table", metavar="CASES.csv", type=options.PATH)
@click.option(
    "--out", required=True, type=options.NEW_FOLDER, help="Write a folder for each case under this one."
)
@options.pipeline
@options.as_json
@options.server
@options.models
@options.threads
def case(
    table: Path,
    out: Path,
    pipeline: str | None,
    as_json: bool,
    server: str | None,
    models: Path | None,
    threads: int | None,
) -> None:
    """Grade the cases in a table of accession, specimen, site, cores_taken, slide and stain."""
    from gleason_grader.cli.batch import Batch, digest, write
    from gleason_grader.grading.api import Grader, Names
    from gleason_grader.grading.cases import read_cases, roll_up
    from gleason_grader.grading.result import to_json
    from gleason_grader.reports.case import case_reports
    from gleason_grader.reports.wording import NOTICE, conclusion
    from gleason_grader.v1.grading_pb2 import SlideOutcome, SlideResult

    failed = False
    with Grader(server, models=models, threads=threads) as grader:
        for accession, slides in read_cases(table).items():
            plain = re.sub(r"[^\w-]", "_", accession)[:60]
            folder = out / (plain if plain == accession else f"{plain}-{digest(accession)}")
            batch, outcomes, folders = Batch(grader, pipeline, folder), [], {}
            for number, slide in enumerate(slides, 1):
                names = Names(slide=slide.name, accession=accession, specimen=slide.specimen, site=slide.site)
                if slide.other_stain:
                    outcomes.append(
                        SlideOutcome(result=SlideResult(**names), skipped=f"stained with {slide.other_stain}")
                    )
                    continue
                outcomes.append(batch.grade(slide.path, slide.mpp, names, f"Slide {number} of {len(slides)}"))
                if sha256 := outcomes[-1].result.slide_sha256:
                    folders[slide.name] = batch.folder(slide.path, sha256, names).name
            result = roll_up(slides, outcomes)
            write(folder, {**case_reports(result, folders), "case.json": to_json(result).encode()})
            click.echo(
                to_json(result) if as_json else f"{folder / 'case.html'}\n  {conclusion(result)}\n  {NOTICE}"
            )
            failed |= any(outcome.error for outcome in outcomes)
    sys.exit(failed)
