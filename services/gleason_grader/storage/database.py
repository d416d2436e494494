"""The server's database: SQLite or PostgreSQL, with one versioned schema."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from gleason_grader.errors import BadRequestError, GleasonError, StoreFullError, UnavailableError

SCHEMA_VERSION = 1
DAY_US = 24 * 3600 * 10**6  # times are microseconds since 1970
SETUP_LOCK = 0x676C6561  # any number, the same in every replica
SQLITE_SETTINGS = ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON", "busy_timeout = 30000")

metadata = sa.MetaData()
state = sa.Table(
    "gleason",
    metadata,
    sa.Column("schema_version", sa.Integer, nullable=False),
    sa.Column("clock", sa.BigInteger, nullable=False),  # the time of the last change
)
cases = sa.Table(
    "cases",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("owner", sa.String, nullable=False),
    sa.Column("state", sa.Integer, nullable=False),
    sa.Column("updated", sa.BigInteger, nullable=False, index=True),
    sa.Column("record", sa.LargeBinary, nullable=False),  # a gleason.v1.Case
    sa.Index("cases_by_owner", "owner", "updated"),
)
requests = sa.Table(
    "requests",
    metadata,
    sa.Column("key", sa.String, primary_key=True),  # a hash of the owner and the request_id
    sa.Column("case_id", sa.String, nullable=False, index=True),
    sa.Column("as_sent", sa.String, primary_key=True),  # a hash of the request
    sa.Column("content", sa.String, nullable=False),  # the same, with its uploads' hashes for their ids
)
# A row for each slide that has no outcome yet.
jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("case_id", sa.String, nullable=False, index=True),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("urgent", sa.Boolean, nullable=False),
    sa.Column("created", sa.BigInteger, nullable=False),
    sa.Column("trace", sa.String, nullable=False),
    sa.Column("tries", sa.Integer, nullable=False, default=0),
    sa.Column("crashes", sa.Integer, nullable=False, default=0),
    sa.Column("done_share", sa.Float),  # null unless it runs
    sa.Column("reason", sa.String, nullable=False, default=""),
)
# A row for each folder in the store, from before its first byte until after its last is deleted.
holdings = sa.Table(
    "holdings",
    metadata,
    sa.Column("prefix", sa.String, primary_key=True),
    sa.Column("owner", sa.String, nullable=False),
    sa.Column("sha256", sa.String),  # of an upload, once it is whole
    sa.Column("case_id", sa.String, index=True),
    sa.Column("folder", sa.String),  # of reports, among the case's files
    sa.Column("expires", sa.BigInteger, index=True),  # null while a case holds it
)
replicas = sa.Table(
    "replicas",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("seen", sa.BigInteger, nullable=False),
)


def now() -> int:
    return time.time_ns() // 1000


def sqlite_in(folder: Path) -> str:
    """The URL of a database in that folder, which only this user can read."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (folder / "cases.sqlite").touch(0o600)
    except OSError as error:
        raise BadRequestError(
            f"cannot write to {folder}: {error.strerror}; choose another --store"
        ) from error
    return f"sqlite:///{folder.absolute() / 'cases.sqlite'}"


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.engine = _engine(url)
            self.engine.connect().close()
        except (sa.exc.OperationalError, ValueError) as error:
            raise UnavailableError(
                f"cannot open the database; check --database: {getattr(error, 'orig', '')}"
            ) from error
        with self.begin() as db:
            sqlite = self.engine.name == "sqlite"  # replicas may start together
            db.exec_driver_sql("BEGIN IMMEDIATE" if sqlite else f"SELECT pg_advisory_xact_lock({SETUP_LOCK})")
            if not sa.inspect(db).has_table(state.name):
                metadata.create_all(db, checkfirst=False)
                db.execute(state.insert().values(schema_version=SCHEMA_VERSION, clock=0))
            if (found := db.scalar(sa.select(state.c.schema_version))) != SCHEMA_VERSION:
                raise GleasonError(f"the database has schema {found}, of a later release; run that release")

    def check_ready(self) -> None:
        with self.begin() as db:
            db.execute(sa.select(state))

    @contextmanager
    def begin(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.begin() as db:
                yield db
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
            cause = getattr(error, "orig", None)
            if getattr(cause, "sqlite_errorname", getattr(cause, "sqlstate", "")) in ("SQLITE_FULL", "53100"):
                raise StoreFullError("the disk of the server's database is full; try again later") from error
            raise UnavailableError("the server cannot use its database; try again later") from error

    @contextmanager
    def change(self) -> Iterator[tuple[sa.Connection, int]]:
        """A transaction and its time. Changes take turns, so they commit in the order of their times."""
        later = sa.case((state.c.clock < (at := now()), at), else_=state.c.clock + 1)
        with self.begin() as db:
            yield db, db.execute(state.update().values(clock=later).returning(state.c.clock)).scalar_one()


def _engine(url: str) -> sa.Engine:
    shared: dict[str, Any] = {"hide_parameters": True, "pool_size": 10, "max_overflow": 10}
    scheme, _, rest = url.partition("://")
    if scheme in ("postgres", "postgresql"):
        # A replica that vanishes in a transaction must not hold the others up, nor a database that does.
        limits = {"connect_timeout": 5, "tcp_user_timeout": 20_000, "keepalives_idle": 10}
        engine = sa.create_engine(
            f"postgresql+psycopg://{rest}", pool_pre_ping=True, connect_args=limits, **shared
        )
        settings = ["SET idle_in_transaction_session_timeout = '20s'"]
    elif scheme == "sqlite":
        engine = sa.create_engine(sa.URL.create("sqlite", database=rest[1:]), **shared)
        settings = [f"PRAGMA {setting}" for setting in (*SQLITE_SETTINGS, "foreign_keys = ON")]
    else:
        raise BadRequestError("--database must be postgresql://USER:PASSWORD@HOST/NAME, or sqlite:///FILE")

    @sa.event.listens_for(engine, "connect")
    def set_up(connection: Any, _: object) -> None:
        for setting in settings:
            connection.execute(setting)
        connection.commit()
        if scheme == "sqlite":
            connection.isolation_level = "IMMEDIATE"

    return engine
