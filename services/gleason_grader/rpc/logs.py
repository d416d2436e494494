"""Logs as JSON lines. No line holds a caller's text, since any of it may name a patient."""

import json
import logging
import logging.handlers
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

from gleason_grader.errors import BadRequestError

TRACE_HEADER = "x-request-id"
TRACE = ContextVar("trace", default="")  # the id of the call that this work is for, in every service
TRUSTED = ("gleason_grader", "audit", "dbos")  # other libraries may quote a file; DBOS sees only ids
audit = logging.getLogger("audit")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "log": record.name,
            "message": record.getMessage() if record.name.startswith(TRUSTED) else "(withheld)",
            "request_id": TRACE.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):  # without its message, which may hold a name
            line["error"] = "".join([*traceback.format_tb(error.__traceback__), type(error).__name__])
        return json.dumps({key: value for key, value in line.items() if value != ""})


def note(log: logging.Logger, message: str, **fields: object) -> None:
    log.info(message, extra={"fields": fields})


def configure(audit_file: Path | None) -> None:
    """Everything to standard error, and the audit log also to a file."""
    _add(logging.getLogger(), logging.StreamHandler())
    logging.getLogger().setLevel(logging.INFO)
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # or it adds its own, in plain text
    logging.captureWarnings(True)
    if audit_file:
        try:
            _add(audit, logging.handlers.WatchedFileHandler(audit_file))
        except OSError as error:
            raise BadRequestError(f"cannot write to {audit_file}: {error.strerror}") from error


def _add(log: logging.Logger, handler: logging.Handler) -> None:
    handler.setFormatter(JsonLines())
    log.addHandler(handler)
