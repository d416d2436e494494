"""Cases on a server, from Python."""

import time
import uuid
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self, cast

from gleason_grader.errors import BusyError, StoreFullError, UnavailableError
from gleason_grader.grading.client import Client
from gleason_grader.rpc.channel import Credentials
from gleason_grader.rpc.status import calling
from gleason_grader.v1 import cases_pb2 as wire
from gleason_grader.v1.cases_pb2_grpc import CaseServiceStub
from gleason_grader.v1.grading_pb2 import SlideSource

PASSING = (BusyError, StoreFullError, UnavailableError)


class Cases:
    """The cases of your group on the server at HOST:PORT.

    A call is tried again while the server is busy, or down for up to two minutes; for `timeout_s` in all.
    Errors are `GleasonError`s.
    """

    def __init__(
        self, server: str, *, credentials: Credentials | None = None, timeout_s: float = 3600
    ) -> None:
        self._client, self._timeout_s = Client(server, credentials, timeout_s, PASSING), timeout_s
        self._channel = self._client.channel
        self._stub = CaseServiceStub(self._channel.grpc)

    def upload(self, slide: str | PathLike[str], mpp: float | None = None) -> SlideSource:
        """Send a slide's files. Name what this returns as a source, within a day."""
        return SlideSource(upload_id=self._client.upload(Path(slide)), mpp=mpp)

    def submit(self, order: wire.Order, request_id: str | None = None) -> wire.Case:
        """The same `request_id` and content give the same case, even if the slides were uploaded again."""
        return self._case("SubmitCase", order=order, request_id=request_id or uuid.uuid4().hex)

    def get(self, case_id: str) -> wire.Case:
        return self._case("GetCase", case_id=case_id)

    def watch(self, case_id: str) -> Iterator[wire.Case]:
        """The case at each change, until it is done or cancelled. It outlasts restarts of the server."""
        request = wire.WatchCaseRequest(case_id=case_id)
        while True:
            yield (case := self.get(case_id))  # with fresh patience, however long the watch has run
            if case.state != wire.CASE_STATE_IN_PROGRESS:
                return
            try:
                with calling(self._channel.name):
                    yield from (
                        one.case for one in self._stub.WatchCase(request, None, self._channel.metadata())
                    )
                return
            except PASSING:
                time.sleep(1)

    def wait(self, case_id: str) -> wire.Case:
        """The case, once it is done or cancelled."""
        return deque(self.watch(case_id), maxlen=1)[0]

    def list(
        self, updated_after: datetime | None = None, state: wire.CaseState | str | None = None
    ) -> Iterator[wire.Case]:
        """In the order of their last change, without their slides."""
        token = None
        while token != "":
            page = self._call("ListCases", updated_after=updated_after, state=state, page_token=token)
            yield from page.cases
            token = page.next_page_token

    def replace(
        self, case_id: str, slide: str, source: SlideSource, request_id: str | None = None
    ) -> wire.Case:
        """Grade a new scan of the slide of that name."""
        request_id = request_id or uuid.uuid4().hex
        return self._case("ReplaceSlide", case_id=case_id, slide=slide, source=source, request_id=request_id)

    def cancel(self, case_id: str) -> wire.Case:
        return self._case("CancelCase", case_id=case_id)

    def delete(self, case_id: str) -> None:
        self._call("DeleteCase", case_id=case_id)

    def download(self, case_id: str, file_name: str) -> bytes:
        """One of the case's `files`."""
        request = wire.DownloadFileRequest(case_id=case_id, file_name=file_name)

        def whole(timeout_s: float) -> Iterator[bytes]:
            yield b"".join(
                reply.chunk for reply in self._stub.DownloadFile(request, timeout_s, self._channel.metadata())
            )

        (content,) = self._channel.patiently(whole, self._timeout_s)
        return content

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _case(self, method: str, **fields: object) -> wire.Case:
        return cast(wire.Case, self._call(method, **fields).case)

    def _call(self, method: str, **fields: object) -> Any:
        request, call = getattr(wire, f"{method}Request")(**fields), getattr(self._stub, method)
        (reply,) = self._channel.patiently(
            lambda left_s: [call(request, left_s, self._channel.metadata())], self._timeout_s
        )
        return reply
