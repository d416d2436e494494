"""What can go wrong. Each message names the cause and, where there is one, the remedy."""


class GleasonError(Exception):
    """The base of every error that this package raises on purpose."""

    status = "INTERNAL"  # the canonical gRPC code
    reason = "INTERNAL"  # machine-readable, in google.rpc.ErrorInfo and in metrics


class BadRequestError(GleasonError):
    status, reason = "INVALID_ARGUMENT", "BAD_REQUEST"


class SlideNotFoundError(GleasonError):
    status, reason = "NOT_FOUND", "SLIDE_NOT_FOUND"


class UnreadableSlideError(GleasonError):
    status, reason = "INVALID_ARGUMENT", "UNREADABLE_SLIDE"


class UnknownResolutionError(GleasonError):
    status, reason = "INVALID_ARGUMENT", "UNKNOWN_RESOLUTION"


class PathNotAllowedError(GleasonError):
    status, reason = "PERMISSION_DENIED", "PATH_NOT_ALLOWED"


class UnknownPipelineError(GleasonError):
    status, reason = "NOT_FOUND", "UNKNOWN_PIPELINE"


class BrokenPipelineError(GleasonError):
    """The manifest, the weights and the inference server do not agree."""

    status, reason = "FAILED_PRECONDITION", "BROKEN_PIPELINE"


class UnavailableError(GleasonError):
    """A service is down or was cut off. Worth a retry."""

    status, reason = "UNAVAILABLE", "UNAVAILABLE"


class CutOffError(UnavailableError):
    """The tiling service went away in the middle of a slide, which may be what killed it."""


class BusyError(GleasonError):
    """The server has no room now. Worth a retry."""

    status, reason = "RESOURCE_EXHAUSTED", "BUSY"


class DeadlineError(GleasonError):
    status, reason = "DEADLINE_EXCEEDED", "DEADLINE_EXCEEDED"


class CancelledError(GleasonError):
    status, reason = "CANCELLED", "CANCELLED"


class UnauthenticatedError(GleasonError):
    status, reason = "UNAUTHENTICATED", "UNAUTHENTICATED"


class CaseNotFoundError(GleasonError):
    status, reason = "NOT_FOUND", "CASE_NOT_FOUND"


class NoSuchFileError(GleasonError):
    status, reason = "NOT_FOUND", "FILE_NOT_FOUND"


class ReusedRequestError(GleasonError):
    status, reason = "ALREADY_EXISTS", "REQUEST_ID_REUSED"


class WrongStateError(GleasonError):
    status, reason = "FAILED_PRECONDITION", "WRONG_STATE"


class GaveUpError(GleasonError):
    """A slide ended its worker too many times."""

    status, reason = "ABORTED", "GAVE_UP"


class DataError(GleasonError):
    """Labelled data that cannot be used as it is."""

    status, reason = "INVALID_ARGUMENT", "BAD_DATA"


class TooLargeError(GleasonError):
    status, reason = "INVALID_ARGUMENT", "TOO_LARGE"


class StoreFullError(GleasonError):
    status, reason = "RESOURCE_EXHAUSTED", "STORE_FULL"
