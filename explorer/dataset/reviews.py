"""People's decisions about subjects, stored at once in SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from explorer.errors import ExplorerError, check_choice
from explorer.files import check_format

FORMAT = 1
ACCEPT, REJECT, UNDECIDED = DECISIONS = ("accept", "reject", "undecided")


class Reviews:
    """Rows are only ever added; a subject's newest row is its decision."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                check_format(self._path, version, FORMAT)
                if version == 0:
                    database.execute("CREATE TABLE IF NOT EXISTS decisions (subject TEXT, decision TEXT, time TEXT)")
                    database.execute(f"PRAGMA user_version = {FORMAT}")
                yield database
        except sqlite3.Error as error:
            raise ExplorerError(f"The review in {self._path} could not be used: {error}.") from error

    def decide(self, subject: str, decision: str) -> None:
        check_choice("decision", decision, DECISIONS)
        with self._database() as database:
            now = datetime.now(UTC).isoformat(timespec="seconds")
            database.execute("INSERT INTO decisions VALUES (?, ?, ?)", (subject, decision, now))

    def decisions(self) -> dict[str, str]:
        if not self._path.exists():
            return {}
        with self._database() as database:
            newest = dict(database.execute("SELECT subject, decision FROM decisions ORDER BY rowid"))
        return {subject: decision for subject, decision in newest.items() if decision != UNDECIDED}
