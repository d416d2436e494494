"""HTML pages. Whatever goes into one is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from gleason_grader.reports import wording
from gleason_grader.v1.grading_pb2 import Finding

TEMPLATES = Environment(
    loader=PackageLoader(__name__.rpartition(".")[0]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)
TEMPLATES.globals |= {
    "say": wording,
    "style_of": lambda finding: Finding.Name(finding).removeprefix("FINDING_").lower(),
}


def render(template: str, **values: object) -> str:
    return TEMPLATES.get_template(template).render(values)
