"""A result for a person to read."""

from gleason_grader.v1.grading_pb2 import Finding, SlideResult

HEADLINES = {
    Finding.FINDING_BENIGN: "No carcinoma detected by the model",
    Finding.FINDING_SUSPICIOUS: "Suspicious",
    Finding.FINDING_CARCINOMA: "Carcinoma",
    Finding.FINDING_NOT_GRADABLE: "Not gradable",
}


def summary(result: SlideResult) -> str:
    rows = [("Finding", HEADLINES[result.finding])]
    if result.grade_group:
        first, second = result.primary_pattern, result.secondary_pattern
        rows.append(
            ("Grade", f"Gleason {first}+{second}={first + second}, ISUP grade group {result.grade_group}")
        )
    if result.adjusted_grade_group:
        rows.append(("Grade", f"adjusted group {result.adjusted_grade_group} of 4 (not an ISUP grade group)"))
    rows.append(("Tissue", f"{result.tissue_area_mm2:.2f} mm² at {result.mpp:.3g} µm/px"))
    if result.exclusions:
        rows.append(
            ("Excluded", ", ".join(f"{one.area_mm2:.3f} mm² {one.cause}" for one in result.exclusions))
        )
    if tumour := result.tumor_area_mm2:
        shares = ", ".join(f"{p.area_mm2 / tumour:.0%} pattern {p.pattern}" for p in result.patterns)
        rows.append(
            ("Tumour", f"{tumour:.2f} mm², {tumour / result.tissue_area_mm2:.0%} of the tissue: {shares}")
        )
    for number, core in enumerate(result.cores if len(result.cores) > 1 else (), 1):
        group = f", grade group {core.grade_group}" * bool(core.grade_group)
        rows.append(
            (
                f"Core {number}",
                f"{core.tumor_area_mm2:.2f} of {core.tissue_area_mm2:.2f} mm² is tumour{group}",
            )
        )
    for reason in result.review_reasons:
        x, y = reason.place.x_px + reason.place.width_px // 2, reason.place.y_px + reason.place.height_px // 2
        rows.append(
            ("Review", reason.message + (f" See x={x}, y={y} px." if reason.HasField("place") else ""))
        )
    rows.append(("Pipeline", f"{result.pipeline} {result.pipeline_version}, rule {result.scoring_rule}"))
    return "\n".join([result.slide, *(f"  {name:<9}{text}" for name, text in rows), f"  {result.notice}"])
