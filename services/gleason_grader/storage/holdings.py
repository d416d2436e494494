"""Who owns what in the store, and until when. What no case holds expires, so a crash leaves nothing."""

import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from gleason_grader.errors import GleasonError, SlideNotFoundError
from gleason_grader.storage import Store
from gleason_grader.storage.database import DAY_US, Database, holdings, now
from gleason_grader.storage.uploads import NO_SUCH_UPLOAD, prefix_of, write_upload

CONDEMNED = 0  # as a time of expiry: no case can take it any more
SWEEP_BATCH = 200


@dataclass(frozen=True)
class Holdings:
    database: Database
    store: Store
    max_upload_bytes: int

    def upload(self, owner: str, chunks: Iterable[tuple[str, bytes]]) -> str:
        """Returns the id."""
        prefix = prefix_of(upload_id := uuid.uuid4().hex)
        self._announce(prefix, owner)
        try:
            sha256 = write_upload(self.store, prefix, chunks, self.max_upload_bytes)
            with self.database.begin() as db:
                db.execute(holdings.update().filter_by(prefix=prefix).values(sha256=sha256))
        except BaseException:
            self.discard(prefix)
            raise
        return upload_id

    def add_reports(self, owner: str, files: Mapping[str, bytes]) -> str:
        """Returns their prefix, for a case to take."""
        self._announce(prefix := f"reports/{uuid.uuid4().hex}", owner)
        try:
            for name, content in files.items():
                self.store.put(f"{prefix}/{name}", [content])
        except BaseException:
            self.discard(prefix)
            raise
        return prefix

    def discard(self, prefix: str) -> None:
        """Delete it now unless a case holds it. If that fails, a sweep will."""
        with suppress(GleasonError):
            with self.database.begin() as db:
                free = condemn(db, holdings.c.prefix == prefix, holdings.c.case_id.is_(None))
            if free:
                self._delete(prefix)

    def sweep(self) -> None:
        with self.database.begin() as db:
            condemn(db, holdings.c.expires.between(CONDEMNED + 1, now()))
            query = sa.select(holdings.c.prefix).filter_by(expires=CONDEMNED)
            # In no order, so that one that cannot be deleted does not hold up the rest for ever.
            prefixes = db.scalars(query.order_by(sa.func.random()).limit(SWEEP_BATCH)).all()
        for prefix in prefixes:
            self._delete(prefix)

    def _announce(self, prefix: str, owner: str) -> None:
        with self.database.begin() as db:
            db.execute(holdings.insert().values(prefix=prefix, owner=owner, expires=now() + DAY_US))

    def _delete(self, prefix: str) -> None:
        self.store.delete(prefix)
        with self.database.begin() as db:
            db.execute(holdings.delete().filter_by(prefix=prefix))


def upload_of(upload_id: str) -> sa.ColumnElement[bool]:
    return holdings.c.prefix == (upload_id and prefix_of(upload_id))


def upload_sha256(db: sa.Connection, owner: str, upload_id: str, held: bool = False) -> str:
    """Of an upload that is whole, this owner's, and in no case; or if `held`, in one."""
    alive = holdings.c.expires.is_(None) if held else holdings.c.expires > now()
    query = sa.select(holdings.c.sha256).where(upload_of(upload_id), alive, holdings.c.owner == owner)
    if not (sha256 := db.scalar(query)):
        raise SlideNotFoundError(NO_SUCH_UPLOAD)
    return str(sha256)


def hold(db: sa.Connection, prefix: str, case_id: str, folder: str | None = None) -> None:
    free = holdings.update().filter_by(prefix=prefix).where(holdings.c.expires.is_distinct_from(CONDEMNED))
    if not db.execute(free.values(case_id=case_id, folder=folder, expires=None)).rowcount:
        raise SlideNotFoundError(NO_SUCH_UPLOAD)


def condemn(db: sa.Connection, *which: sa.ColumnElement[bool]) -> bool:
    return bool(db.execute(holdings.update().where(*which).values(case_id=None, expires=CONDEMNED)).rowcount)
