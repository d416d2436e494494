"""The gRPC service for whole cases."""

import threading
from collections.abc import Iterator
from pathlib import Path

import grpc

from gleason_grader.cases.ledger import Ledger
from gleason_grader.cases.orders import MAX_TEXT, check_order, check_source, check_text
from gleason_grader.cases.records import CASE_FILES
from gleason_grader.cases.retries import Request, sources_of, taken
from gleason_grader.errors import BadRequestError, GleasonError, NoSuchFileError, UnavailableError
from gleason_grader.grading.result import to_json
from gleason_grader.pipelines.repository import load_pipeline
from gleason_grader.reports.case import case_reports
from gleason_grader.rpc.access import CALLER
from gleason_grader.rpc.gate import RANDOM_ID, TOUCHED
from gleason_grader.storage import Store, chunked
from gleason_grader.tiling.service import Tiling
from gleason_grader.v1 import cases_pb2 as wire
from gleason_grader.v1 import cases_pb2_grpc

PAGE, MAX_PAGE = 100, 500
WATCH_EVERY_S = 0.25


class CaseService:
    name = "gleason.v1.CaseService"

    def __init__(self, ledger: Ledger, store: Store, tiling: Tiling, models: Path | None) -> None:
        self._ledger, self._store, self._tiling, self._models = ledger, store, tiling, models
        self.stopping, self.checks = threading.Event(), {"database": ledger.database.check_ready}
        methods = wire.DESCRIPTOR.services_by_name["CaseService"].methods_by_name
        self.capacities = dict.fromkeys(methods, 16) | {"WatchCase": 64}

    def register(self, server: grpc.Server) -> None:
        cases_pb2_grpc.add_CaseServiceServicer_to_server(self, server)

    def SubmitCase(self, request: wire.SubmitCaseRequest, _: object) -> wire.SubmitCaseResponse:
        check_order(request.order)
        case = self._checked(request) or self._ledger.submit(
            _group(), request, load_pipeline(request.order.pipeline, self._models).name
        )
        _audited(case.case_id)
        return wire.SubmitCaseResponse(case=case)

    def ReplaceSlide(self, request: wire.ReplaceSlideRequest, _: object) -> wire.ReplaceSlideResponse:
        self._get(request.case_id)
        check_source(request.source)
        return wire.ReplaceSlideResponse(
            case=self._checked(request) or self._ledger.replace(_group(), request)
        )

    def GetCase(self, request: wire.GetCaseRequest, _: object) -> wire.GetCaseResponse:
        return wire.GetCaseResponse(case=self._get(request.case_id))

    def WatchCase(
        self, request: wire.WatchCaseRequest, context: grpc.ServicerContext
    ) -> Iterator[wire.WatchCaseResponse]:
        last = None
        while context.is_active():
            if (case := self._get(request.case_id)) != last:
                yield wire.WatchCaseResponse(case=(last := case))
            if case.state != wire.CASE_STATE_IN_PROGRESS:
                return
            if self.stopping.wait(WATCH_EVERY_S):
                raise UnavailableError("the server is stopping; watch again")

    def ListCases(self, request: wire.ListCasesRequest, _: object) -> wire.ListCasesResponse:
        token, size = request.page_token or "0", min(request.page_size or PAGE, MAX_PAGE)
        if size < 0 or not (token.isascii() and token.isdecimal() and len(token) < 19):
            raise BadRequestError("page_size is negative, or page_token is not from the page before")
        if not 0 <= request.updated_after.seconds < 2**37 or not 0 <= request.updated_after.nanos < 10**9:
            raise BadRequestError("updated_after is not a time from 1970 on; leave it out for all cases")
        after = max(int(token), request.updated_after.ToMicroseconds())
        found = self._ledger.changed(_group(), after, request.state, size + 1)
        page = found[:size]
        TOUCHED.get()["case_ids"] = [case.case_id for case in page]
        more = str(page[-1].update_time.ToMicroseconds()) if found[size:] else ""
        return wire.ListCasesResponse(cases=page, next_page_token=more)

    def CancelCase(self, request: wire.CancelCaseRequest, _: object) -> wire.CancelCaseResponse:
        return wire.CancelCaseResponse(case=self._ledger.cancel(_group(), _audited(request.case_id)))

    def DeleteCase(self, request: wire.DeleteCaseRequest, _: object) -> wire.DeleteCaseResponse:
        self._ledger.delete(_group(), _audited(request.case_id))
        return wire.DeleteCaseResponse()

    def DownloadFile(
        self, request: wire.DownloadFileRequest, _: object
    ) -> Iterator[wire.DownloadFileResponse]:
        case, name = self._get(request.case_id), request.file_name
        if name not in case.files:
            raise NoSuchFileError("the case has no such file; choose one of its files")
        TOUCHED.get()["file"] = name
        if name in CASE_FILES:
            folders = {one.outcome.result.slide: one.folder for one in case.slides if one.folder}
            whole = {**case_reports(case.result, folders), "case.json": to_json(case.result).encode()}[name]
            chunks = chunked(whole)
        else:
            folder, _, name = name.partition("/")
            chunks = self._store.get(f"{self._ledger.reports(case.case_id, folder)}/{name}")
        yield from (wire.DownloadFileResponse(chunk=chunk) for chunk in chunks)

    def _get(self, case_id: str) -> wire.Case:
        return self._ledger.get(_group(), _audited(case_id))

    def _checked(self, request: Request) -> wire.Case | None:
        """The case, if the request was taken before; or else check the slides that it names in place."""
        check_text(request_id=request.request_id)
        with self._ledger.database.begin() as db:
            case_id = taken(db, _group(), request)
        if case_id:
            return self._get(case_id)
        for source in (one for one in sources_of(request) if not one.upload_id):
            try:
                self._tiling.check_source(source)
            except GleasonError as error:
                raise type(error)(f"{(source.path or source.s3_uri)[:MAX_TEXT]}: {error}") from error
        return None


def _group() -> str:
    return CALLER.get().group


def _audited(case_id: str) -> str:
    """Before the case is looked up, so that the audit log also shows what was refused."""
    if RANDOM_ID.fullmatch(case_id):
        TOUCHED.get()["case_id"] = case_id
    return case_id
