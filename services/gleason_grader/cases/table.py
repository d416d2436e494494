"""Cases from a table."""

from pathlib import Path

from gleason_grader.cases.orders import MAX_CORES, is_h_and_e
from gleason_grader.errors import BadRequestError
from gleason_grader.tables import Row, read_table
from gleason_grader.v1.cases_pb2 import Order, OrderedSlide

CORES = {str(count): count for count in range(1, MAX_CORES + 1)}
Files = dict[str, Path]  # by the slide's name


def read_cases(table: Path) -> list[tuple[Order, Files]]:
    """Rows that contradict each other are refused, since a slide could go to the wrong man."""
    cases: dict[str, tuple[Order, Files]] = {}
    stated: dict[tuple[object, ...], tuple[object, int]] = {}
    for row in read_table(table, "accession", "specimen", "site", "cores_taken", "slide", "stain"):
        accession, slide, path = row["accession"], _slide(row), row.path("slide")
        for what, key, value in (
            ("spelling of the accession", (accession.casefold(),), accession),
            ("subject", (accession,), row["subject"]),
            (
                "site or number of cores",
                (accession, slide.specimen.casefold()),
                (slide.specimen, slide.site, slide.cores_taken),
            ),
            ("place for this slide", (path.resolve(),), row.line),
        ):
            first, line = stated.setdefault((what, *key), (value, row.line))
            if first != value:
                raise row.error(f"line {line} gives another {what}; make them agree, or remove one")
        order, files = cases.setdefault(accession, (Order(accession=accession, subject=row["subject"]), {}))
        order.slides.append(slide)
        files[slide.slide] = path
    return list(cases.values())


def _slide(row: Row) -> OrderedSlide:
    for column in ("accession", "specimen"):
        if not row[column]:
            raise row.error(f"{column} is empty; give it in every row")
    try:
        is_h_and_e(row["stain"])
    except BadRequestError as error:
        raise row.error(str(error)) from error
    return OrderedSlide(
        slide=row["slide"],
        specimen=row["specimen"],
        site=row["site"],
        cores_taken=row.choice("cores_taken", CORES),
        stain=row["stain"],
        source={"mpp": row.mpp()},
    )
