"""From slides to specimens to a case.

Pixels cannot tell cut levels from separate cores. So a specimen is measured on its most involved slide, and
there on no more cores than were taken.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gleason_grader.scoring.findings import Finding
from gleason_grader.scoring.rules import Rule, Score, score

BY_URGENCY = (Finding.CARCINOMA, Finding.SUSPICIOUS, Finding.NOT_GRADABLE, Finding.BENIGN)


@dataclass(frozen=True)
class SlideGrade:
    """A slide that failed or is missing is one that is not gradable."""

    finding: Finding
    rule: Rule | None = None
    score: Score | None = None
    cores: Sequence[tuple[Mapping[int, float], float]] = ()  # each one's pattern areas and tumour length


@dataclass(frozen=True)
class Summary:
    finding: Finding
    incomplete: bool  # apart from the finding, so that a cancer found elsewhere stays visible
    highest: Score | None
    areas_mm2: Mapping[int, float]
    tumour_length_mm: float  # of the most involved core
    rule: Rule | None

    @property
    def global_score(self) -> Score | None:
        return score(self.areas_mm2, self.rule) if self.areas_mm2 and self.rule else None


def summarise_specimen(slides: Sequence[SlideGrade], cores_taken: int) -> Summary:
    """Of its H&E slides. With none, it is incomplete."""
    parts = []
    for slide in slides:
        cores = sorted(slide.cores, key=lambda core: -sum(core[0].values()))
        areas = _total([areas for areas, _ in cores[:cores_taken]])
        longest = max((length for _, length in cores), default=0)
        parts.append(
            Summary(
                slide.finding, slide.finding is Finding.NOT_GRADABLE, slide.score, areas, longest, slide.rule
            )
        )
    return _join(
        parts, max((part.areas_mm2 for part in parts), key=lambda areas: sum(areas.values()), default={})
    )


def summarise_case(specimens: Sequence[Summary]) -> Summary:
    return _join(specimens, _total([specimen.areas_mm2 for specimen in specimens]))


def _join(parts: Sequence[Summary], areas_mm2: Mapping[int, float]) -> Summary:
    rules = {part.rule for part in parts if part.rule}
    if len(rules) > 1:
        raise ValueError("scores under different rules cannot be rolled up")
    return Summary(
        finding=min((part.finding for part in parts), key=BY_URGENCY.index, default=Finding.NOT_GRADABLE),
        incomplete=not parts or any(part.incomplete for part in parts),
        highest=max(
            (p.highest for p in parts if p.highest),
            key=lambda s: (s.grade_group, s.primary + s.secondary, s.primary),
            default=None,
        ),
        areas_mm2=areas_mm2,
        tumour_length_mm=max((part.tumour_length_mm for part in parts), default=0),
        rule=next(iter(rules), None),
    )


def _total(parts: Sequence[Mapping[int, float]]) -> dict[int, float]:
    patterns = {pattern for part in parts for pattern in part}
    return {pattern: sum(part.get(pattern, 0) for part in parts) for pattern in sorted(patterns)}
