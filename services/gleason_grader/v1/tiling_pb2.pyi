from gleason_grader.v1 import grading_pb2 as _grading_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CheckSourceRequest(_message.Message):
    __slots__ = ("source",)
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    source: _grading_pb2.SlideSource
    def __init__(self, source: _Optional[_Union[_grading_pb2.SlideSource, _Mapping]] = ...) -> None: ...

class CheckSourceResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ReadSlideRequest(_message.Message):
    __slots__ = ("source", "pipeline", "regions")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    PIPELINE_FIELD_NUMBER: _ClassVar[int]
    REGIONS_FIELD_NUMBER: _ClassVar[int]
    source: _grading_pb2.SlideSource
    pipeline: str
    regions: _containers.RepeatedCompositeFieldContainer[Region]
    def __init__(self, source: _Optional[_Union[_grading_pb2.SlideSource, _Mapping]] = ..., pipeline: _Optional[str] = ..., regions: _Optional[_Iterable[_Union[Region, _Mapping]]] = ...) -> None: ...

class Region(_message.Message):
    __slots__ = ("x", "y", "width", "height", "mpp")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    MPP_FIELD_NUMBER: _ClassVar[int]
    x: int
    y: int
    width: int
    height: int
    mpp: float
    def __init__(self, x: _Optional[int] = ..., y: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., mpp: _Optional[float] = ...) -> None: ...

class ReadSlideResponse(_message.Message):
    __slots__ = ("header", "block", "trailer", "jpeg")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    TRAILER_FIELD_NUMBER: _ClassVar[int]
    JPEG_FIELD_NUMBER: _ClassVar[int]
    header: Header
    block: Block
    trailer: Trailer
    jpeg: bytes
    def __init__(self, header: _Optional[_Union[Header, _Mapping]] = ..., block: _Optional[_Union[Block, _Mapping]] = ..., trailer: _Optional[_Union[Trailer, _Mapping]] = ..., jpeg: _Optional[bytes] = ...) -> None: ...

class Header(_message.Message):
    __slots__ = ("mpp_x", "mpp_y", "tissue_cells", "unsuitable", "manifest_sha256", "mpp_overridden", "origin_x_px", "origin_y_px")
    MPP_X_FIELD_NUMBER: _ClassVar[int]
    MPP_Y_FIELD_NUMBER: _ClassVar[int]
    TISSUE_CELLS_FIELD_NUMBER: _ClassVar[int]
    UNSUITABLE_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_SHA256_FIELD_NUMBER: _ClassVar[int]
    MPP_OVERRIDDEN_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_X_PX_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_Y_PX_FIELD_NUMBER: _ClassVar[int]
    mpp_x: float
    mpp_y: float
    tissue_cells: int
    unsuitable: _grading_pb2.ReviewCode
    manifest_sha256: str
    mpp_overridden: bool
    origin_x_px: int
    origin_y_px: int
    def __init__(self, mpp_x: _Optional[float] = ..., mpp_y: _Optional[float] = ..., tissue_cells: _Optional[int] = ..., unsuitable: _Optional[_Union[_grading_pb2.ReviewCode, str]] = ..., manifest_sha256: _Optional[str] = ..., mpp_overridden: _Optional[bool] = ..., origin_x_px: _Optional[int] = ..., origin_y_px: _Optional[int] = ...) -> None: ...

class Block(_message.Message):
    __slots__ = ("column", "row", "columns", "rows", "states", "probabilities", "novelty")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    ROW_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    NOVELTY_FIELD_NUMBER: _ClassVar[int]
    column: int
    row: int
    columns: int
    rows: int
    states: bytes
    probabilities: _containers.RepeatedScalarFieldContainer[bytes]
    novelty: bytes
    def __init__(self, column: _Optional[int] = ..., row: _Optional[int] = ..., columns: _Optional[int] = ..., rows: _Optional[int] = ..., states: _Optional[bytes] = ..., probabilities: _Optional[_Iterable[bytes]] = ..., novelty: _Optional[bytes] = ...) -> None: ...

class Trailer(_message.Message):
    __slots__ = ("block_count", "slide_sha256")
    BLOCK_COUNT_FIELD_NUMBER: _ClassVar[int]
    SLIDE_SHA256_FIELD_NUMBER: _ClassVar[int]
    block_count: int
    slide_sha256: str
    def __init__(self, block_count: _Optional[int] = ..., slide_sha256: _Optional[str] = ...) -> None: ...
