from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Finding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FINDING_UNSPECIFIED: _ClassVar[Finding]
    FINDING_BENIGN: _ClassVar[Finding]
    FINDING_SUSPICIOUS: _ClassVar[Finding]
    FINDING_CARCINOMA: _ClassVar[Finding]
    FINDING_NOT_GRADABLE: _ClassVar[Finding]

class ReviewCode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REVIEW_CODE_UNSPECIFIED: _ClassVar[ReviewCode]
    REVIEW_CODE_NO_TISSUE: _ClassVar[ReviewCode]
    REVIEW_CODE_TOO_COARSE: _ClassVar[ReviewCode]
    REVIEW_CODE_COARSE_RESOLUTION: _ClassVar[ReviewCode]
    REVIEW_CODE_FOCUS_UNDER_FLOOR: _ClassVar[ReviewCode]
    REVIEW_CODE_PATTERN_UNDER_FLOOR: _ClassVar[ReviewCode]
    REVIEW_CODE_SCORE_BY_CONVENTION: _ClassVar[ReviewCode]
    REVIEW_CODE_RULES_DISAGREE: _ClassVar[ReviewCode]
    REVIEW_CODE_NOT_VALIDATED: _ClassVar[ReviewCode]
    REVIEW_CODE_NEAR_BOUNDARY: _ClassVar[ReviewCode]
    REVIEW_CODE_BARELY_TRAINED: _ClassVar[ReviewCode]
    REVIEW_CODE_UNFAMILIAR_TISSUE: _ClassVar[ReviewCode]
    REVIEW_CODE_NOT_H_AND_E: _ClassVar[ReviewCode]
    REVIEW_CODE_TOO_BLURRED: _ClassVar[ReviewCode]
    REVIEW_CODE_MOSTLY_EXCLUDED: _ClassVar[ReviewCode]
    REVIEW_CODE_TISSUE_EXCLUDED: _ClassVar[ReviewCode]
    REVIEW_CODE_ONLY_AT_EDGE: _ClassVar[ReviewCode]
FINDING_UNSPECIFIED: Finding
FINDING_BENIGN: Finding
FINDING_SUSPICIOUS: Finding
FINDING_CARCINOMA: Finding
FINDING_NOT_GRADABLE: Finding
REVIEW_CODE_UNSPECIFIED: ReviewCode
REVIEW_CODE_NO_TISSUE: ReviewCode
REVIEW_CODE_TOO_COARSE: ReviewCode
REVIEW_CODE_COARSE_RESOLUTION: ReviewCode
REVIEW_CODE_FOCUS_UNDER_FLOOR: ReviewCode
REVIEW_CODE_PATTERN_UNDER_FLOOR: ReviewCode
REVIEW_CODE_SCORE_BY_CONVENTION: ReviewCode
REVIEW_CODE_RULES_DISAGREE: ReviewCode
REVIEW_CODE_NOT_VALIDATED: ReviewCode
REVIEW_CODE_NEAR_BOUNDARY: ReviewCode
REVIEW_CODE_BARELY_TRAINED: ReviewCode
REVIEW_CODE_UNFAMILIAR_TISSUE: ReviewCode
REVIEW_CODE_NOT_H_AND_E: ReviewCode
REVIEW_CODE_TOO_BLURRED: ReviewCode
REVIEW_CODE_MOSTLY_EXCLUDED: ReviewCode
REVIEW_CODE_TISSUE_EXCLUDED: ReviewCode
REVIEW_CODE_ONLY_AT_EDGE: ReviewCode

class ListPipelinesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListPipelinesResponse(_message.Message):
    __slots__ = ("pipelines",)
    PIPELINES_FIELD_NUMBER: _ClassVar[int]
    pipelines: _containers.RepeatedCompositeFieldContainer[GetPipelineResponse]
    def __init__(self, pipelines: _Optional[_Iterable[_Union[GetPipelineResponse, _Mapping]]] = ...) -> None: ...

class GetPipelineRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class GetPipelineResponse(_message.Message):
    __slots__ = ("name", "version", "sha256", "scoring_rule", "is_default", "licence")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    SCORING_RULE_FIELD_NUMBER: _ClassVar[int]
    IS_DEFAULT_FIELD_NUMBER: _ClassVar[int]
    LICENCE_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    sha256: str
    scoring_rule: str
    is_default: bool
    licence: str
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ..., sha256: _Optional[str] = ..., scoring_rule: _Optional[str] = ..., is_default: _Optional[bool] = ..., licence: _Optional[str] = ...) -> None: ...

class UploadSlideRequest(_message.Message):
    __slots__ = ("file_name", "chunk")
    FILE_NAME_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    file_name: str
    chunk: bytes
    def __init__(self, file_name: _Optional[str] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class UploadSlideResponse(_message.Message):
    __slots__ = ("upload_id",)
    UPLOAD_ID_FIELD_NUMBER: _ClassVar[int]
    upload_id: str
    def __init__(self, upload_id: _Optional[str] = ...) -> None: ...

class SlideSource(_message.Message):
    __slots__ = ("upload_id", "path", "s3_uri", "mpp")
    UPLOAD_ID_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    S3_URI_FIELD_NUMBER: _ClassVar[int]
    MPP_FIELD_NUMBER: _ClassVar[int]
    upload_id: str
    path: str
    s3_uri: str
    mpp: float
    def __init__(self, upload_id: _Optional[str] = ..., path: _Optional[str] = ..., s3_uri: _Optional[str] = ..., mpp: _Optional[float] = ...) -> None: ...

class GradeSlideRequest(_message.Message):
    __slots__ = ("source", "pipeline", "slide", "accession", "specimen", "site", "reports")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    PIPELINE_FIELD_NUMBER: _ClassVar[int]
    SLIDE_FIELD_NUMBER: _ClassVar[int]
    ACCESSION_FIELD_NUMBER: _ClassVar[int]
    SPECIMEN_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    source: SlideSource
    pipeline: str
    slide: str
    accession: str
    specimen: str
    site: str
    reports: bool
    def __init__(self, source: _Optional[_Union[SlideSource, _Mapping]] = ..., pipeline: _Optional[str] = ..., slide: _Optional[str] = ..., accession: _Optional[str] = ..., specimen: _Optional[str] = ..., site: _Optional[str] = ..., reports: _Optional[bool] = ...) -> None: ...

class GradeSlideResponse(_message.Message):
    __slots__ = ("progress", "result", "report")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    result: SlideResult
    report: ReportChunk
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., result: _Optional[_Union[SlideResult, _Mapping]] = ..., report: _Optional[_Union[ReportChunk, _Mapping]] = ...) -> None: ...

class ReportChunk(_message.Message):
    __slots__ = ("file_name", "chunk")
    FILE_NAME_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    file_name: str
    chunk: bytes
    def __init__(self, file_name: _Optional[str] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("done_share",)
    DONE_SHARE_FIELD_NUMBER: _ClassVar[int]
    done_share: float
    def __init__(self, done_share: _Optional[float] = ...) -> None: ...

class SlideResult(_message.Message):
    __slots__ = ("slide", "pipeline", "scoring_rule", "finding", "grade_group", "primary_pattern", "secondary_pattern", "adjusted_grade_group", "tissue_area_mm2", "tumor_area_mm2", "patterns", "review_reasons", "mpp", "mpp_overridden", "slide_sha256", "pipeline_version", "weights_sha256", "program_version", "notice", "exclusions", "cores", "pipeline_sha256", "tumor_share", "pattern_4_percent", "accession", "specimen", "site")
    SLIDE_FIELD_NUMBER: _ClassVar[int]
    PIPELINE_FIELD_NUMBER: _ClassVar[int]
    SCORING_RULE_FIELD_NUMBER: _ClassVar[int]
    FINDING_FIELD_NUMBER: _ClassVar[int]
    GRADE_GROUP_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_PATTERN_FIELD_NUMBER: _ClassVar[int]
    SECONDARY_PATTERN_FIELD_NUMBER: _ClassVar[int]
    ADJUSTED_GRADE_GROUP_FIELD_NUMBER: _ClassVar[int]
    TISSUE_AREA_MM2_FIELD_NUMBER: _ClassVar[int]
    TUMOR_AREA_MM2_FIELD_NUMBER: _ClassVar[int]
    PATTERNS_FIELD_NUMBER: _ClassVar[int]
    REVIEW_REASONS_FIELD_NUMBER: _ClassVar[int]
    MPP_FIELD_NUMBER: _ClassVar[int]
    MPP_OVERRIDDEN_FIELD_NUMBER: _ClassVar[int]
    SLIDE_SHA256_FIELD_NUMBER: _ClassVar[int]
    PIPELINE_VERSION_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_SHA256_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_VERSION_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    EXCLUSIONS_FIELD_NUMBER: _ClassVar[int]
    CORES_FIELD_NUMBER: _ClassVar[int]
    PIPELINE_SHA256_FIELD_NUMBER: _ClassVar[int]
    TUMOR_SHARE_FIELD_NUMBER: _ClassVar[int]
    PATTERN_4_PERCENT_FIELD_NUMBER: _ClassVar[int]
    ACCESSION_FIELD_NUMBER: _ClassVar[int]
    SPECIMEN_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    slide: str
    pipeline: str
    scoring_rule: str
    finding: Finding
    grade_group: int
    primary_pattern: int
    secondary_pattern: int
    adjusted_grade_group: int
    tissue_area_mm2: float
    tumor_area_mm2: float
    patterns: _containers.RepeatedCompositeFieldContainer[PatternArea]
    review_reasons: _containers.RepeatedCompositeFieldContainer[ReviewReason]
    mpp: float
    mpp_overridden: bool
    slide_sha256: str
    pipeline_version: int
    weights_sha256: str
    program_version: str
    notice: str
    exclusions: _containers.RepeatedCompositeFieldContainer[Exclusion]
    cores: _containers.RepeatedCompositeFieldContainer[Core]
    pipeline_sha256: str
    tumor_share: float
    pattern_4_percent: float
    accession: str
    specimen: str
    site: str
    def __init__(self, slide: _Optional[str] = ..., pipeline: _Optional[str] = ..., scoring_rule: _Optional[str] = ..., finding: _Optional[_Union[Finding, str]] = ..., grade_group: _Optional[int] = ..., primary_pattern: _Optional[int] = ..., secondary_pattern: _Optional[int] = ..., adjusted_grade_group: _Optional[int] = ..., tissue_area_mm2: _Optional[float] = ..., tumor_area_mm2: _Optional[float] = ..., patterns: _Optional[_Iterable[_Union[PatternArea, _Mapping]]] = ..., review_reasons: _Optional[_Iterable[_Union[ReviewReason, _Mapping]]] = ..., mpp: _Optional[float] = ..., mpp_overridden: _Optional[bool] = ..., slide_sha256: _Optional[str] = ..., pipeline_version: _Optional[int] = ..., weights_sha256: _Optional[str] = ..., program_version: _Optional[str] = ..., notice: _Optional[str] = ..., exclusions: _Optional[_Iterable[_Union[Exclusion, _Mapping]]] = ..., cores: _Optional[_Iterable[_Union[Core, _Mapping]]] = ..., pipeline_sha256: _Optional[str] = ..., tumor_share: _Optional[float] = ..., pattern_4_percent: _Optional[float] = ..., accession: _Optional[str] = ..., specimen: _Optional[str] = ..., site: _Optional[str] = ...) -> None: ...

class Exclusion(_message.Message):
    __slots__ = ("cause", "area_mm2")
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    AREA_MM2_FIELD_NUMBER: _ClassVar[int]
    cause: str
    area_mm2: float
    def __init__(self, cause: _Optional[str] = ..., area_mm2: _Optional[float] = ...) -> None: ...

class Core(_message.Message):
    __slots__ = ("place", "tissue_area_mm2", "tumor_area_mm2", "patterns", "grade_group", "primary_pattern", "secondary_pattern", "adjusted_grade_group", "tumor_share", "pattern_4_percent", "length_mm", "tumor_length_mm", "tumor_span_mm")
    PLACE_FIELD_NUMBER: _ClassVar[int]
    TISSUE_AREA_MM2_FIELD_NUMBER: _ClassVar[int]
    TUMOR_AREA_MM2_FIELD_NUMBER: _ClassVar[int]
    PATTERNS_FIELD_NUMBER: _ClassVar[int]
    GRADE_GROUP_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_PATTERN_FIELD_NUMBER: _ClassVar[int]
    SECONDARY_PATTERN_FIELD_NUMBER: _ClassVar[int]
    ADJUSTED_GRADE_GROUP_FIELD_NUMBER: _ClassVar[int]
    TUMOR_SHARE_FIELD_NUMBER: _ClassVar[int]
    PATTERN_4_PERCENT_FIELD_NUMBER: _ClassVar[int]
    LENGTH_MM_FIELD_NUMBER: _ClassVar[int]
    TUMOR_LENGTH_MM_FIELD_NUMBER: _ClassVar[int]
    TUMOR_SPAN_MM_FIELD_NUMBER: _ClassVar[int]
    place: Place
    tissue_area_mm2: float
    tumor_area_mm2: float
    patterns: _containers.RepeatedCompositeFieldContainer[PatternArea]
    grade_group: int
    primary_pattern: int
    secondary_pattern: int
    adjusted_grade_group: int
    tumor_share: float
    pattern_4_percent: float
    length_mm: float
    tumor_length_mm: float
    tumor_span_mm: float
    def __init__(self, place: _Optional[_Union[Place, _Mapping]] = ..., tissue_area_mm2: _Optional[float] = ..., tumor_area_mm2: _Optional[float] = ..., patterns: _Optional[_Iterable[_Union[PatternArea, _Mapping]]] = ..., grade_group: _Optional[int] = ..., primary_pattern: _Optional[int] = ..., secondary_pattern: _Optional[int] = ..., adjusted_grade_group: _Optional[int] = ..., tumor_share: _Optional[float] = ..., pattern_4_percent: _Optional[float] = ..., length_mm: _Optional[float] = ..., tumor_length_mm: _Optional[float] = ..., tumor_span_mm: _Optional[float] = ...) -> None: ...

class PatternArea(_message.Message):
    __slots__ = ("pattern", "area_mm2", "share")
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    AREA_MM2_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    pattern: str
    area_mm2: float
    share: float
    def __init__(self, pattern: _Optional[str] = ..., area_mm2: _Optional[float] = ..., share: _Optional[float] = ...) -> None: ...

class ReviewReason(_message.Message):
    __slots__ = ("code", "message", "place")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    code: ReviewCode
    message: str
    place: Place
    def __init__(self, code: _Optional[_Union[ReviewCode, str]] = ..., message: _Optional[str] = ..., place: _Optional[_Union[Place, _Mapping]] = ...) -> None: ...

class Place(_message.Message):
    __slots__ = ("x_px", "y_px", "width_px", "height_px")
    X_PX_FIELD_NUMBER: _ClassVar[int]
    Y_PX_FIELD_NUMBER: _ClassVar[int]
    WIDTH_PX_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_PX_FIELD_NUMBER: _ClassVar[int]
    x_px: int
    y_px: int
    width_px: int
    height_px: int
    def __init__(self, x_px: _Optional[int] = ..., y_px: _Optional[int] = ..., width_px: _Optional[int] = ..., height_px: _Optional[int] = ...) -> None: ...

class CaseResult(_message.Message):
    __slots__ = ("accession", "subject", "finding", "incomplete", "highest", "overall", "positive_specimens", "specimens", "notice")
    ACCESSION_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    FINDING_FIELD_NUMBER: _ClassVar[int]
    INCOMPLETE_FIELD_NUMBER: _ClassVar[int]
    HIGHEST_FIELD_NUMBER: _ClassVar[int]
    OVERALL_FIELD_NUMBER: _ClassVar[int]
    POSITIVE_SPECIMENS_FIELD_NUMBER: _ClassVar[int]
    SPECIMENS_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    accession: str
    subject: str
    finding: Finding
    incomplete: bool
    highest: Grade
    overall: Grade
    positive_specimens: int
    specimens: _containers.RepeatedCompositeFieldContainer[SpecimenResult]
    notice: str
    def __init__(self, accession: _Optional[str] = ..., subject: _Optional[str] = ..., finding: _Optional[_Union[Finding, str]] = ..., incomplete: _Optional[bool] = ..., highest: _Optional[_Union[Grade, _Mapping]] = ..., overall: _Optional[_Union[Grade, _Mapping]] = ..., positive_specimens: _Optional[int] = ..., specimens: _Optional[_Iterable[_Union[SpecimenResult, _Mapping]]] = ..., notice: _Optional[str] = ...) -> None: ...

class SpecimenResult(_message.Message):
    __slots__ = ("specimen", "site", "cores_taken", "finding", "incomplete", "highest", "tumor_length_mm", "slides")
    SPECIMEN_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    CORES_TAKEN_FIELD_NUMBER: _ClassVar[int]
    FINDING_FIELD_NUMBER: _ClassVar[int]
    INCOMPLETE_FIELD_NUMBER: _ClassVar[int]
    HIGHEST_FIELD_NUMBER: _ClassVar[int]
    TUMOR_LENGTH_MM_FIELD_NUMBER: _ClassVar[int]
    SLIDES_FIELD_NUMBER: _ClassVar[int]
    specimen: str
    site: str
    cores_taken: int
    finding: Finding
    incomplete: bool
    highest: Grade
    tumor_length_mm: float
    slides: _containers.RepeatedCompositeFieldContainer[SlideOutcome]
    def __init__(self, specimen: _Optional[str] = ..., site: _Optional[str] = ..., cores_taken: _Optional[int] = ..., finding: _Optional[_Union[Finding, str]] = ..., incomplete: _Optional[bool] = ..., highest: _Optional[_Union[Grade, _Mapping]] = ..., tumor_length_mm: _Optional[float] = ..., slides: _Optional[_Iterable[_Union[SlideOutcome, _Mapping]]] = ...) -> None: ...

class SlideOutcome(_message.Message):
    __slots__ = ("result", "error", "skipped")
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    result: SlideResult
    error: str
    skipped: str
    def __init__(self, result: _Optional[_Union[SlideResult, _Mapping]] = ..., error: _Optional[str] = ..., skipped: _Optional[str] = ...) -> None: ...

class Grade(_message.Message):
    __slots__ = ("grade_group", "primary_pattern", "secondary_pattern", "adjusted_grade_group")
    GRADE_GROUP_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_PATTERN_FIELD_NUMBER: _ClassVar[int]
    SECONDARY_PATTERN_FIELD_NUMBER: _ClassVar[int]
    ADJUSTED_GRADE_GROUP_FIELD_NUMBER: _ClassVar[int]
    grade_group: int
    primary_pattern: int
    secondary_pattern: int
    adjusted_grade_group: int
    def __init__(self, grade_group: _Optional[int] = ..., primary_pattern: _Optional[int] = ..., secondary_pattern: _Optional[int] = ..., adjusted_grade_group: _Optional[int] = ...) -> None: ...
