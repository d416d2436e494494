"""Requests that are safe to send twice."""

import hashlib

import sqlalchemy as sa

from gleason_grader.cases.orders import is_h_and_e
from gleason_grader.errors import ReusedRequestError, SlideNotFoundError
from gleason_grader.storage.database import holdings, requests
from gleason_grader.storage.holdings import condemn, upload_of, upload_sha256
from gleason_grader.v1.cases_pb2 import ReplaceSlideRequest, SubmitCaseRequest
from gleason_grader.v1.grading_pb2 import SlideSource

Request = SubmitCaseRequest | ReplaceSlideRequest


def sources_of(request: Request) -> list[SlideSource]:
    """Those that will be read."""
    if isinstance(request, ReplaceSlideRequest):
        return [request.source]
    return [slide.source for slide in request.order.slides if is_h_and_e(slide.stain)]


def taken(db: sa.Connection, owner: str, request: Request) -> str | None:
    """The case's id, if this very request was taken before. Its slides may be gone by now."""
    query = sa.select(requests.c.case_id).filter_by(key=_key(owner, request), as_sent=_digest(request))
    case_id: str | None = db.scalar(query)
    return case_id


def once(db: sa.Connection, owner: str, request: Request, case_id: str, own_upload: str = "") -> str | None:
    """Note the request; or give the case of an earlier one that differs only in the ids of its uploads.

    Its uploads must be in no case, but for `own_upload`.
    """
    if same := taken(db, owner, request):
        return same
    key = _key(owner, request)
    earlier = db.execute(requests.select().filter_by(key=key)).first()
    content, uploads = type(request).FromString(request.SerializeToString()), []
    try:
        for source in (one for one in sources_of(content) if one.upload_id):
            uploads.append(upload_of(source.upload_id))
            source.upload_id = upload_sha256(db, owner, source.upload_id, source.upload_id == own_upload)
    except SlideNotFoundError:
        if not earlier:
            raise
    digests = {"as_sent": _digest(request), "content": _digest(content)}
    if not earlier:
        db.execute(requests.insert().values(key=key, case_id=case_id, **digests))
        return None
    if earlier.content != digests["content"]:
        raise ReusedRequestError("this request_id was used with other content; give a new one")
    db.execute(requests.insert().values(key=key, case_id=earlier.case_id, **digests))
    condemn(db, sa.or_(sa.false(), *uploads), holdings.c.case_id.is_(None))
    return str(earlier.case_id)


def _key(owner: str, request: Request) -> str:
    return hashlib.sha256(f"{owner}\0{request.request_id}".encode()).hexdigest()


def _digest(request: Request) -> str:
    return hashlib.sha256(request.SerializeToString(deterministic=True)).hexdigest()
