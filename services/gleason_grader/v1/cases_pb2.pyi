import datetime

from gleason_grader.v1 import grading_pb2 as _grading_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CaseState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CASE_STATE_UNSPECIFIED: _ClassVar[CaseState]
    CASE_STATE_IN_PROGRESS: _ClassVar[CaseState]
    CASE_STATE_DONE: _ClassVar[CaseState]
    CASE_STATE_CANCELLED: _ClassVar[CaseState]

class SlideState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SLIDE_STATE_UNSPECIFIED: _ClassVar[SlideState]
    SLIDE_STATE_QUEUED: _ClassVar[SlideState]
    SLIDE_STATE_RUNNING: _ClassVar[SlideState]
    SLIDE_STATE_GRADED: _ClassVar[SlideState]
    SLIDE_STATE_FAILED: _ClassVar[SlideState]
    SLIDE_STATE_SKIPPED: _ClassVar[SlideState]
    SLIDE_STATE_CANCELLED: _ClassVar[SlideState]
CASE_STATE_UNSPECIFIED: CaseState
CASE_STATE_IN_PROGRESS: CaseState
CASE_STATE_DONE: CaseState
CASE_STATE_CANCELLED: CaseState
SLIDE_STATE_UNSPECIFIED: SlideState
SLIDE_STATE_QUEUED: SlideState
SLIDE_STATE_RUNNING: SlideState
SLIDE_STATE_GRADED: SlideState
SLIDE_STATE_FAILED: SlideState
SLIDE_STATE_SKIPPED: SlideState
SLIDE_STATE_CANCELLED: SlideState

class Order(_message.Message):
    __slots__ = ("accession", "subject", "slides", "pipeline", "urgent")
    ACCESSION_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    SLIDES_FIELD_NUMBER: _ClassVar[int]
    PIPELINE_FIELD_NUMBER: _ClassVar[int]
    URGENT_FIELD_NUMBER: _ClassVar[int]
    accession: str
    subject: str
    slides: _containers.RepeatedCompositeFieldContainer[OrderedSlide]
    pipeline: str
    urgent: bool
    def __init__(self, accession: _Optional[str] = ..., subject: _Optional[str] = ..., slides: _Optional[_Iterable[_Union[OrderedSlide, _Mapping]]] = ..., pipeline: _Optional[str] = ..., urgent: _Optional[bool] = ...) -> None: ...

class OrderedSlide(_message.Message):
    __slots__ = ("slide", "specimen", "site", "cores_taken", "stain", "source")
    SLIDE_FIELD_NUMBER: _ClassVar[int]
    SPECIMEN_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    CORES_TAKEN_FIELD_NUMBER: _ClassVar[int]
    STAIN_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    slide: str
    specimen: str
    site: str
    cores_taken: int
    stain: str
    source: _grading_pb2.SlideSource
    def __init__(self, slide: _Optional[str] = ..., specimen: _Optional[str] = ..., site: _Optional[str] = ..., cores_taken: _Optional[int] = ..., stain: _Optional[str] = ..., source: _Optional[_Union[_grading_pb2.SlideSource, _Mapping]] = ...) -> None: ...

class Case(_message.Message):
    __slots__ = ("case_id", "request_id", "state", "create_time", "update_time", "order", "slides", "result", "files")
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    UPDATE_TIME_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    SLIDES_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    case_id: str
    request_id: str
    state: CaseState
    create_time: _timestamp_pb2.Timestamp
    update_time: _timestamp_pb2.Timestamp
    order: Order
    slides: _containers.RepeatedCompositeFieldContainer[SlideStatus]
    result: _grading_pb2.CaseResult
    files: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, case_id: _Optional[str] = ..., request_id: _Optional[str] = ..., state: _Optional[_Union[CaseState, str]] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., update_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., order: _Optional[_Union[Order, _Mapping]] = ..., slides: _Optional[_Iterable[_Union[SlideStatus, _Mapping]]] = ..., result: _Optional[_Union[_grading_pb2.CaseResult, _Mapping]] = ..., files: _Optional[_Iterable[str]] = ...) -> None: ...

class SlideStatus(_message.Message):
    __slots__ = ("state", "done_share", "reason", "outcome", "folder", "replaced")
    STATE_FIELD_NUMBER: _ClassVar[int]
    DONE_SHARE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    REPLACED_FIELD_NUMBER: _ClassVar[int]
    state: SlideState
    done_share: float
    reason: str
    outcome: _grading_pb2.SlideOutcome
    folder: str
    replaced: _containers.RepeatedCompositeFieldContainer[SlideStatus]
    def __init__(self, state: _Optional[_Union[SlideState, str]] = ..., done_share: _Optional[float] = ..., reason: _Optional[str] = ..., outcome: _Optional[_Union[_grading_pb2.SlideOutcome, _Mapping]] = ..., folder: _Optional[str] = ..., replaced: _Optional[_Iterable[_Union[SlideStatus, _Mapping]]] = ...) -> None: ...

class SubmitCaseRequest(_message.Message):
    __slots__ = ("request_id", "order")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    order: Order
    def __init__(self, request_id: _Optional[str] = ..., order: _Optional[_Union[Order, _Mapping]] = ...) -> None: ...

class SubmitCaseResponse(_message.Message):
    __slots__ = ("case",)
    CASE_FIELD_NUMBER: _ClassVar[int]
    case: Case
    def __init__(self, case: _Optional[_Union[Case, _Mapping]] = ...) -> None: ...

class GetCaseRequest(_message.Message):
    __slots__ = ("case_id",)
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    case_id: str
    def __init__(self, case_id: _Optional[str] = ...) -> None: ...

class GetCaseResponse(_message.Message):
    __slots__ = ("case",)
    CASE_FIELD_NUMBER: _ClassVar[int]
    case: Case
    def __init__(self, case: _Optional[_Union[Case, _Mapping]] = ...) -> None: ...

class WatchCaseRequest(_message.Message):
    __slots__ = ("case_id",)
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    case_id: str
    def __init__(self, case_id: _Optional[str] = ...) -> None: ...

class WatchCaseResponse(_message.Message):
    __slots__ = ("case",)
    CASE_FIELD_NUMBER: _ClassVar[int]
    case: Case
    def __init__(self, case: _Optional[_Union[Case, _Mapping]] = ...) -> None: ...

class ListCasesRequest(_message.Message):
    __slots__ = ("updated_after", "state", "page_size", "page_token")
    UPDATED_AFTER_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    updated_after: _timestamp_pb2.Timestamp
    state: CaseState
    page_size: int
    page_token: str
    def __init__(self, updated_after: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., state: _Optional[_Union[CaseState, str]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListCasesResponse(_message.Message):
    __slots__ = ("cases", "next_page_token")
    CASES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    cases: _containers.RepeatedCompositeFieldContainer[Case]
    next_page_token: str
    def __init__(self, cases: _Optional[_Iterable[_Union[Case, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ReplaceSlideRequest(_message.Message):
    __slots__ = ("request_id", "case_id", "slide", "source")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    SLIDE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    case_id: str
    slide: str
    source: _grading_pb2.SlideSource
    def __init__(self, request_id: _Optional[str] = ..., case_id: _Optional[str] = ..., slide: _Optional[str] = ..., source: _Optional[_Union[_grading_pb2.SlideSource, _Mapping]] = ...) -> None: ...

class ReplaceSlideResponse(_message.Message):
    __slots__ = ("case",)
    CASE_FIELD_NUMBER: _ClassVar[int]
    case: Case
    def __init__(self, case: _Optional[_Union[Case, _Mapping]] = ...) -> None: ...

class CancelCaseRequest(_message.Message):
    __slots__ = ("case_id",)
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    case_id: str
    def __init__(self, case_id: _Optional[str] = ...) -> None: ...

class CancelCaseResponse(_message.Message):
    __slots__ = ("case",)
    CASE_FIELD_NUMBER: _ClassVar[int]
    case: Case
    def __init__(self, case: _Optional[_Union[Case, _Mapping]] = ...) -> None: ...

class DeleteCaseRequest(_message.Message):
    __slots__ = ("case_id",)
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    case_id: str
    def __init__(self, case_id: _Optional[str] = ...) -> None: ...

class DeleteCaseResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DownloadFileRequest(_message.Message):
    __slots__ = ("case_id", "file_name")
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    FILE_NAME_FIELD_NUMBER: _ClassVar[int]
    case_id: str
    file_name: str
    def __init__(self, case_id: _Optional[str] = ..., file_name: _Optional[str] = ...) -> None: ...

class DownloadFileResponse(_message.Message):
    __slots__ = ("chunk",)
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    chunk: bytes
    def __init__(self, chunk: _Optional[bytes] = ...) -> None: ...
