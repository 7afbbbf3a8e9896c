"""What reviewers decide, correct and repair, stored at once in SQLite. Rows are only ever added."""

import hashlib
import io
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, fields, replace
from datetime import UTC, datetime
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from explorer.core.errors import ExplorerError, check_choice
from explorer.core.files import array_bytes, check_format
from explorer.core.groups import GENDERS, RACES
from explorer.core.identifiers import canonical, loose_form

FORMAT = 3
TABLES = (
    "decisions (subject TEXT, decision TEXT, time TEXT, reviewer TEXT, reason TEXT, note TEXT, race TEXT, gender TEXT)",
    "repairs (subject TEXT, age_group TEXT, asked TEXT, latents BLOB, reviewer TEXT, time TEXT)",
    "invitations (seed INTEGER, race TEXT, gender TEXT, time TEXT)",
    "audits (plan TEXT, picture TEXT, poor INTEGER, reviewer TEXT, time TEXT)",
)
NEWEST_REPAIRS = """SELECT subject, age_group, asked, latents FROM repairs
WHERE rowid IN (SELECT max(rowid) FROM repairs GROUP BY subject, age_group) AND latents IS NOT NULL"""
# In format 2 anyone's entry replaced an earlier one with no name. Each that was so replaced is now cleared.
FROM_FORMAT_2 = """INSERT INTO decisions SELECT subject, 'undecided', time, '', '', '', '', '' FROM decisions
WHERE rowid IN (SELECT max(rowid) FROM decisions GROUP BY subject) AND reviewer != ''
AND subject IN (SELECT subject FROM decisions WHERE reviewer = '')"""
MIGRATIONS = {0: [f"CREATE TABLE {table}" for table in TABLES], 2: [FROM_FORMAT_2]}
ADDED_SUBJECTS = "SELECT seed, race, gender FROM invitations ORDER BY rowid"
ACCEPT, REJECT, UNDECIDED = DECISIONS = ("accept", "reject", "undecided")
LABELS = {"race": RACES, "gender": GENDERS}
LONGEST_TEXT = 2000


@dataclass(frozen=True)
class Entry:
    """One reviewer's whole view of one subject. It replaces their earlier ones."""

    subject: str
    decision: str = UNDECIDED
    time: str = ""
    reviewer: str = ""
    reason: str = ""
    note: str = ""
    race: str = ""
    """The corrected label, if any; and so is `gender`."""
    gender: str = ""

    def __post_init__(self) -> None:
        check_choice("decision", self.decision, DECISIONS)
        for name, known in LABELS.items():
            if getattr(self, name):
                check_choice(name, getattr(self, name), known)
        if max(map(len, (self.reviewer, self.reason, self.note))) > LONGEST_TEXT:
            raise ExplorerError(f"A name, reason or note may have up to {LONGEST_TEXT:,} characters.")


ENTRY_COLUMNS = [field.name for field in fields(Entry)]


class Repair(NamedTuple):
    """What replaces a subject's pictures at one age."""

    asked: dict[str, dict[str, float]]
    """The settings of each variation that was repaired."""
    latents: np.ndarray

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.asked).encode() + self.latents.tobytes()).hexdigest()[:16]


class Review(NamedTuple):
    """The review as it stood at one moment."""

    entries: dict[str, list[Entry]]
    """For each subject, every reviewer's newest, oldest first."""
    repairs: dict[str, dict[str, Repair]]
    """By subject and age group."""
    added: list[list]
    """The seed, race and gender of each face that was added by hand."""

    @property
    def decisions(self) -> dict[str, str]:
        """Where reviewers disagree, the subject is rejected."""
        made = {
            subject: {entry.decision for entry in entries} - {UNDECIDED} for subject, entries in self.entries.items()
        }
        return {subject: REJECT if REJECT in found else ACCEPT for subject, found in made.items() if found}

    def entry_of(self, subject: str, reviewer: str) -> Entry:
        """A blank if they have none. Whoever gives no name is a reviewer like any other."""
        own = (each for each in self.entries.get(subject, []) if each.reviewer == reviewer)
        return next(own, Entry(subject, reviewer=reviewer))

    def known_as(self, name: str) -> str:
        """The spelling under which this reviewer's entries are stored, so that alice is Alice."""
        known = sorted({entry.reviewer for entries in self.entries.values() for entry in entries})
        alike = [each for each in known if loose_form(each) == loose_form(name)]
        return next((each for each in alike if canonical(each) == canonical(name)), (*alike, canonical(name))[0])

    def seen_by(self, reviewer: str) -> "Review":
        """Without the others' entries for the subjects that this reviewer has yet to decide."""

        def seen(subject: str) -> list[Entry]:
            is_decided = self.entry_of(subject, reviewer).decision != UNDECIDED
            return [each for each in self.entries[subject] if is_decided or each.reviewer == reviewer]

        return self._replace(entries={subject: seen(subject) for subject in self.entries})

    def labels(self, subject: str) -> dict[str, str]:
        """The newest correction of each."""
        entries = self.entries.get(subject, [])
        return {name: getattr(entry, name) for entry in entries for name in LABELS if getattr(entry, name)}

    @property
    def corrections(self) -> dict[str, dict[str, str]]:
        """Each subject's corrected labels, and a digest for each age that was repaired."""
        found = {
            subject: self.labels(subject) | {age: each.digest for age, each in self.repairs.get(subject, {}).items()}
            for subject in sorted({*self.entries, *self.repairs})
        }
        return {subject: changes for subject, changes in found.items() if changes}


def _repair(asked: str, latents: bytes) -> Repair:
    return Repair(json.loads(asked), np.load(io.BytesIO(latents)))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Reviews:
    def __init__(self, path: Path) -> None:
        self.path = path

    def _version(self, database: sqlite3.Connection) -> int:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        check_format(self.path, version, FORMAT)
        if version not in (*MIGRATIONS, FORMAT):
            raise ExplorerError(f"{self.path} has format {version}, which no release has written.")
        return version

    @contextmanager
    def _database(self, writing: bool) -> Iterator[sqlite3.Connection]:
        """In one transaction, and in today's format. Reading never changes the file."""
        place = self.path if writing or self.path.exists() else ":memory:"
        try:
            with closing(sqlite3.connect(place, timeout=30)) as stored, stored:
                stored.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                if (version := self._version(stored)) == FORMAT:
                    yield stored
                    return
                with closing(sqlite3.connect(":memory:")) as copy:
                    database = stored if writing else copy
                    if not writing:
                        stored.backup(copy)
                    for statement in (*MIGRATIONS[version], f"PRAGMA user_version = {FORMAT}"):
                        database.execute(statement)
                    copy.commit()
                    yield database
        except sqlite3.Error as error:
            raise ExplorerError(f"The review in {self.path} could not be used: {error}.") from error

    def _add(self, table: str, rows: list[tuple[Any, ...]]) -> None:
        with self._database(writing=True) as database:
            for row in rows:
                database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def record(self, entries: Iterable[Entry]) -> None:
        """All of them or none."""
        self._add("decisions", [astuple(replace(entry, time=entry.time or _now())) for entry in entries])

    def record_repair(self, subject: str, age_group: str, repair: Repair | None, reviewer: str = "") -> None:
        """With none, the planned pictures come back."""
        content = (json.dumps(repair.asked), array_bytes(repair.latents)) if repair else (None, None)
        self._add("repairs", [(subject, age_group, *content, reviewer, _now())])

    def record_addition(self, seed: int, race: str, gender: str) -> None:
        self._add("invitations", [(seed, race, gender, _now())])

    def record_audit(self, plan: str, picture: str, poor: bool | None, reviewer: str) -> None:
        """With None, the reviewer's last answer for that picture is taken back."""
        self._add("audits", [(plan, picture, poor, reviewer, _now())])

    def current(self) -> Review:
        review = Review({}, {}, [])
        with self._database(writing=False) as database:
            for row in database.execute("SELECT * FROM decisions ORDER BY rowid"):
                entry = Entry(*row)
                kept = [each for each in review.entries.get(entry.subject, []) if each.reviewer != entry.reviewer]
                review.entries[entry.subject] = [*kept, entry]
            for subject, age_group, asked, latents in database.execute(NEWEST_REPAIRS):
                review.repairs.setdefault(subject, {})[age_group] = _repair(asked, latents)
            review.added.extend(map(list, database.execute(ADDED_SUBJECTS)))
        return review

    def repair(self, subject: str, age_group: str) -> Repair | None:
        with self._database(writing=False) as database:
            query = f"{NEWEST_REPAIRS} AND subject = ? AND age_group = ?"
            row = database.execute(query, (subject, age_group)).fetchone()
        return row and _repair(*row[2:])

    def earlier_repair(self, subject: str, age_group: str, digest: str) -> Repair | None:
        with self._database(writing=False) as database:
            query = "SELECT asked, latents FROM repairs WHERE subject = ? AND age_group = ? AND latents IS NOT NULL"
            repairs = list(starmap(_repair, database.execute(query, (subject, age_group))))
        return next((each for each in repairs if each.digest == digest), None)

    def anonymous(self) -> bytes:
        """The file with every decision, but with no notes, and with numbers for the reviewers' names."""
        with closing(sqlite3.connect(":memory:")) as copy:
            with self._database(writing=False) as database:
                database.backup(copy)
            numbers = {"": ""}
            copy.create_function("numbered", 1, lambda name: numbers.setdefault(name, f"reviewer {len(numbers)}"))
            for table in ("decisions", "repairs", "audits"):
                notes = ", note = ''" * (table == "decisions")
                copy.execute(f"UPDATE {table} SET reviewer = numbered(reviewer){notes}")
            # Rebuilt, because the old text would linger in free pages.
            copy.executescript("VACUUM")
            return copy.serialize()

    def audits(self, *plans: str) -> list[bool]:
        """Whether each audited picture was poor."""
        answers = defaultdict[tuple[str, str], list[bool]](list)
        with self._database(writing=False) as database:
            for plan, picture, poor, reviewer, _ in database.execute("SELECT * FROM audits ORDER BY rowid"):
                if plan in plans:
                    given = answers[picture, reviewer]
                    given[:] = given[:-1] if poor is None else [*given, bool(poor)]
        return [poor for given in answers.values() for poor in given]
