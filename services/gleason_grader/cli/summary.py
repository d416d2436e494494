"""A result for a person to read in a terminal."""

from gleason_grader.reports import wording
from gleason_grader.v1.cases_pb2 import Case, CaseState, SlideState
from gleason_grader.v1.grading_pb2 import SlideResult


def summary(result: SlideResult) -> str:
    rows = [
        ("Finding", wording.HEADLINES[result.finding]),
        ("Grade", wording.grade(result)),
        ("Tissue", f"{result.tissue_area_mm2:.2f} mm² at {result.mpp:.3g} µm/px"),
        ("Excluded", ", ".join(f"{one.area_mm2:.3f} mm² {one.cause}" for one in result.exclusions)),
    ]
    if result.patterns:
        area = f"{result.tumor_area_mm2:.2f} mm², {result.tumor_share:.0%} of the tissue"
        rows.append(("Tumour", f"{area}: {wording.shares(result)}"))
    for number, core in enumerate(result.cores, 1):
        tumour = (
            f", with {core.tumor_length_mm:.1f} mm of tumour: {wording.grade(core)}" if core.patterns else ""
        )
        rows.append((f"Core {number}", f"{core.length_mm:.1f} mm{tumour}"))
    for reason in result.review_reasons:
        x, y = reason.place.x_px + reason.place.width_px // 2, reason.place.y_px + reason.place.height_px // 2
        rows.append(
            ("Review", reason.message + (f" See x={x}, y={y} px." if reason.HasField("place") else ""))
        )
    rows.append(("Pipeline", f"{result.pipeline} {result.pipeline_version}, rule {result.scoring_rule}"))
    return "\n".join(
        [result.slide, *(f"  {name:<9}{text}" for name, text in rows if text), f"  {result.notice}"]
    )


def case_summary(case: Case) -> str:
    state = CaseState.Name(case.state).removeprefix("CASE_STATE_").lower().replace("_", " ")
    lines = [f"{case.case_id}  {case.order.accession}  {state}  {case.update_time.ToJsonString()}"]
    for ordered, slide in zip(case.order.slides, case.slides, strict=True):
        result = slide.outcome.result
        about = wording.grade(result) or wording.HEADLINES.get(result.finding) or slide.outcome.error
        state = SlideState.Name(slide.state).removeprefix("SLIDE_STATE_").lower()
        lines.append("  " + ": ".join(filter(None, [ordered.slide, state, about or slide.reason])))
    if case.HasField("result"):
        lines += [f"  {wording.conclusion(case.result)}", f"  {case.result.notice}"]
    return "\n".join(lines)
