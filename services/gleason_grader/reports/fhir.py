"""A case as a FHIR R4 bundle. Codes follow the BIH-CEI ProstateCancerSpec guide."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from gleason_grader.reports import wording
from gleason_grader.v1.grading_pb2 import CaseResult, Finding, Grade, SlideResult, SpecimenResult

Json = dict[str, Any]
PATTERNS = {3: "369772003", 4: "369773008", 5: "369774002"}
SCORES = {6: "84556003", 7: "57403001", 8: "33013007", 9: "58925000", 10: "24514009"}
GRADE_GROUPS = {
    **{(3, 3): "1279715000", (3, 4): "1279714001", (4, 3): "1279716004"},
    **{(4, 4): "1279717008", (3, 5): "1279718003", (5, 3): "1279719006"},
    **{(4, 5): "1279720000", (5, 4): "1279721001", (5, 5): "1279722008"},
}


def to_fhir(case: CaseResult) -> bytes:
    entries: list[Json] = []
    about: Json = {"subject": {"identifier": {"value": case.subject}}} if case.subject else {}

    def add(kind: str, **fields: Any) -> Json:
        """Ids follow from the content, so the same result gives the same bundle."""
        url = uuid.uuid5(uuid.NAMESPACE_URL, json.dumps([case.accession, len(entries), fields])).urn
        entries.append(
            {
                "fullUrl": url,
                "resource": {"resourceType": kind, **{k: v for k, v in fields.items() if v != []}},
            }
        )
        return {"reference": url}

    graded = [
        slide.result for specimen in case.specimens for slide in specimen.slides if slide.result.finding
    ]
    versions = {
        f"{r.program_version}, pipeline {r.pipeline} {r.pipeline_version}, weights {r.weights_sha256}"
        for r in graded
    }
    device = add(
        "Device",
        deviceName=[{"name": "gleason-grader", "type": "model-name"}],
        version=[{"value": version} for version in sorted(versions)],
        note=[{"text": wording.NOTICE}],
    )

    def observe(fields: Json, **more: Any) -> Json:
        return add("Observation", status="preliminary", device=device, **about, **fields, **more)

    results = [observe(fields, method={"text": "Highest in the case"}) for fields in _grade(case.highest)]
    results += [
        observe(fields, method={"text": "Global, over all specimens"}) for fields in _grade(case.overall)
    ]
    specimens = []
    for specimen in case.specimens:
        ids = {"identifier": [{"value": specimen.specimen}], "accessionIdentifier": {"value": case.accession}}
        site = {"collection": {"bodySite": {"text": specimen.site}}} if specimen.site else {}
        specimens.append(add("Specimen", **ids, **site, **about))
        results += [observe(fields, specimen=specimens[-1]) for fields in _specimen(specimen)]
        for slide in specimen.slides:
            result, problem = slide.result, slide.error or slide.skipped
            names = [{"value": result.slide}] + [
                {"system": "urn:ietf:rfc:3986", "value": f"urn:sha256:{result.slide_sha256}"}
            ] * bool(result.slide_sha256)
            notes = [{"text": f"Not graded: {problem}"}] if problem else []
            glass = add(
                "Specimen",
                identifier=names,
                type={"text": "Slide"},
                parent=[specimens[-1]],
                note=notes,
                **about,
            )
            results += [
                observe(fields, specimen=glass) for fields in (_slide(result) if result.finding else ())
            ]
    add(
        "DiagnosticReport",
        identifier=[{"value": case.accession}],
        status="preliminary",
        code=_loinc("66117-3", "Prostate biopsy report"),
        **about,
        specimen=specimens,
        result=results,
        conclusion=f"{wording.conclusion(case)} {wording.NOT_ASSESSED} {wording.NOTICE}",
    )
    return json.dumps(
        {"resourceType": "Bundle", "type": "collection", "entry": entries[::-1]}, indent=1
    ).encode()


def _specimen(specimen: SpecimenResult) -> Iterator[Json]:
    text = wording.HEADLINES[specimen.finding] + " (incomplete)" * specimen.incomplete
    yield {"code": {"text": "Model's finding"}, "valueCodeableConcept": {"text": text}}
    yield {
        "code": _loinc("44652-6", "Cores taken, as stated by the sender"),
        "valueInteger": specimen.cores_taken,
    }
    yield from _grade(specimen.highest)
    if specimen.finding == Finding.FINDING_CARCINOMA:
        yield _quantity("44618-7", "Tumour length in the most involved core", specimen.tumor_length_mm, "mm")


def _slide(result: SlideResult) -> Iterator[Json]:
    notes = [{"text": reason.message} for reason in result.review_reasons]
    yield {
        "code": {"text": "Model's finding"},
        "valueCodeableConcept": {"text": wording.HEADLINES[result.finding]},
        "note": notes,
    }
    yield from _grade(result)
    if result.cores:
        core = max(result.cores, key=lambda core: (core.tumor_length_mm, core.length_mm))
        yield _quantity(
            "44619-5", "Length of the most involved core, measured on the slide", core.length_mm, "mm"
        )
    if result.patterns:
        yield _quantity(
            "44654-2", "Tissue involved", 100 * result.tumor_area_mm2 / result.tissue_area_mm2, "%"
        )
        yield _quantity(
            "94735-8",
            "Patterns 4 and 5",
            100 * sum(p.share for p in result.patterns if p.pattern != "3"),
            "%",
        )


def _grade(grade: Grade | SlideResult) -> Iterator[Json]:
    if grade.adjusted_grade_group:  # in words alone: it is not what any of the codes below means
        yield {"code": {"text": "Adjusted grade group (not ISUP)"}, "valueString": wording.grade(grade)}
    elif grade.grade_group:
        first, second = grade.primary_pattern, grade.secondary_pattern
        for code, name, value, text in (
            ("94734-1", "ISUP grade group", GRADE_GROUPS[first, second], grade.grade_group),
            ("35266-6", "Gleason score", SCORES[first + second], first + second),
            ("44641-9", "Primary Gleason pattern", PATTERNS[first], first),
            ("44642-7", "Secondary Gleason pattern", PATTERNS[second], second),
        ):
            coding = [{"system": "http://snomed.info/sct", "code": value}]
            yield {
                "code": _loinc(code, name),
                "valueCodeableConcept": {"coding": coding, "text": f"{name} {text}"},
            }


def _quantity(code: str, name: str, value: float, unit: str) -> Json:
    quantity = {"value": round(value, 1), "unit": unit, "system": "http://unitsofmeasure.org", "code": unit}
    return {"code": _loinc(code, name), "valueQuantity": quantity}


def _loinc(code: str, text: str) -> Json:
    return {"coding": [{"system": "http://loinc.org", "code": code}], "text": text}
