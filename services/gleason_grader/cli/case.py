"""`gleason case`."""

import re
import sys
from pathlib import Path
from typing import Any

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
    credentials: Any,
    models: Path | None,
    threads: int | None,
) -> None:
    """Grade the cases in a table of accession, specimen, site, cores_taken, slide and stain."""
    from gleason_grader.cases.orders import is_h_and_e, names, not_graded, roll_up
    from gleason_grader.cases.table import read_cases
    from gleason_grader.cli.batch import Batch, digest, write
    from gleason_grader.grading.api import Grader
    from gleason_grader.grading.result import to_json
    from gleason_grader.reports.case import case_reports
    from gleason_grader.reports.wording import NOTICE, conclusion

    failed = False
    with Grader(server, credentials=credentials, models=models, threads=threads) as grader:
        for order, files in read_cases(table):
            plain = re.sub(r"[^\w-]", "_", order.accession)[:60]
            folder = out / (plain if plain == order.accession else f"{plain}-{digest(order.accession)}")
            batch, outcomes, folders = Batch(grader, pipeline, folder), [], {}
            for number, slide in enumerate(order.slides, 1):
                if not is_h_and_e(slide.stain):
                    outcomes.append(not_graded(order, slide))
                    continue
                path, own = files[slide.slide], names(order, slide)
                mpp = slide.source.mpp if slide.source.HasField("mpp") else None
                outcomes.append(batch.grade(path, mpp, own, f"Slide {number} of {len(order.slides)}"))
                if sha256 := outcomes[-1].result.slide_sha256:
                    folders[slide.slide] = batch.folder(path, sha256, own).name
            if len({outcome.result.pipeline_sha256 for outcome in outcomes} - {""}) > 1:
                raise click.ClickException("the pipeline changed while the case was graded; run it again")
            result = roll_up(order, outcomes)
            write(folder, {**case_reports(result, folders), "case.json": to_json(result).encode()})
            click.echo(
                to_json(result) if as_json else f"{folder / 'case.html'}\n  {conclusion(result)}\n  {NOTICE}"
            )
            failed |= any(outcome.error for outcome in outcomes)
    sys.exit(failed)
