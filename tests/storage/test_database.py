import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from gleason_grader.errors import GleasonError
from gleason_grader.storage.database import Database, sqlite_in


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def url(request, tmp_path):
    return (
        sqlite_in(tmp_path)
        if request.param == "SQLite"
        else request.getfixturevalue("postgres").new_database()
    )


def test_replicas_start_together_and_their_changes_commit_in_the_order_of_their_times(url):
    def change(_):
        database = Database(url)
        for _ in range(20):
            with database.change() as (_, at):
                times.append(at)
        database.engine.dispose()

    times = []
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(change, range(4)))
    assert (len(times), times) == (80, sorted(set(times)))


def test_schema_of_a_later_release_is_refused(tmp_path):
    Database(sqlite_in(tmp_path))
    with closing(sqlite3.connect(tmp_path / "cases.sqlite")) as db, db:
        db.execute("UPDATE gleason SET schema_version = 99")
    with pytest.raises(GleasonError, match="later release"):
        Database(sqlite_in(tmp_path))


def test_wrong_password_is_named_and_not_shown(postgres):
    with pytest.raises(GleasonError, match="password authentication failed") as raised:
        Database(postgres.url().replace(postgres.password, "hunter2"))
    assert "hunter2" not in str(raised.value)
