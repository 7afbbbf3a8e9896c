import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from explorer import api
from explorer.core.files import write_arrays
from explorer.dataset.candidates import subject_name
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import exported_subjects, read_metadata
from explorer.dataset.review.added_subjects import add_subject
from explorer.dataset.review.audit import audit_of, draw_picture, plan_id
from explorer.dataset.review.exchange import as_csv, import_csv
from explorer.dataset.review.pictures import Picture, ReviewRenderer
from explorer.dataset.review.queue import agreements, review_queue
from explorer.dataset.review.records import ACCEPT, REJECT, Entry, Reviews
from explorer.dataset.subjects import read_candidates
from explorer.models.analysis.attributes import age_of
from explorer.ui.review.subjects import subject_views
from tests.test_build import contents


def test_an_entry_with_no_name_is_nobody_elses_and_reading_writes_nothing(tmp_path):
    reviews = Reviews(tmp_path / "review.sqlite")
    assert reviews.current().entries == {} and not reviews.path.exists()
    reviews.path.touch()
    assert reviews.audits("any") == [] and reviews.anonymous() and reviews.path.read_bytes() == b""
    reviews.record([Entry("a", REJECT, note="unsigned"), Entry("a", ACCEPT, reviewer="Alice")])
    review = reviews.current()
    assert review.decisions == {"a": REJECT} and review.entry_of("a", "Bo") == Entry("a", reviewer="Bo")
    assert list(map(review.known_as, ("alice ", "ALICE", " Bo", ""))) == ["Alice", "Alice", "Bo", ""]


def test_a_review_of_format_2_keeps_its_outcomes(tmp_path):
    """There, any later entry replaced one with no name."""
    reviews = Reviews(tmp_path / "review.sqlite")
    unnamed = [Entry(subject, REJECT) for subject in "ab"]
    reviews.record([Entry("b", ACCEPT, reviewer="Ana"), *unnamed, Entry("a", ACCEPT, reviewer="Ana")])
    with closing(sqlite3.connect(reviews.path)) as database:
        database.execute("PRAGMA user_version = 2")
    stored = reviews.path.read_bytes()
    assert reviews.current().decisions == {"a": ACCEPT, "b": REJECT} and reviews.path.read_bytes() == stored
    reviews.record([Entry("b", ACCEPT, reviewer="Bo")])
    assert reviews.current().decisions == {"a": ACCEPT, "b": REJECT}


def test_a_stored_review_of_format_3_opens():
    reviews = Reviews(Path(__file__).with_name("stored") / "review-3.sqlite")
    assert reviews.current().decisions == {"s0000000001": REJECT} and reviews.audits("plan") == [False]


@pytest.mark.parametrize(("version", "cause"), [(1, "no release"), (4, "Upgrade")])
def test_a_review_of_another_format_is_refused(tmp_path, version, cause):
    with closing(sqlite3.connect(tmp_path / "review.sqlite")) as database:
        database.execute(f"PRAGMA user_version = {version}")
    with pytest.raises(api.ExplorerError, match=cause):
        Reviews(tmp_path / "review.sqlite").record([Entry("a", ACCEPT)])


def test_reviewers_who_write_at_once_lose_nothing_and_a_rejection_wins(tmp_path):
    said = {"first": "aarr", "second": "arrr"}
    entries = [
        Entry(str(subject), ACCEPT if letter == "a" else REJECT, reviewer=reviewer)
        for reviewer, letters in said.items()
        for subject, letter in enumerate(letters)
    ]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda entry: Reviews(tmp_path / "review.sqlite").record([entry]), entries))
    review = Reviews(tmp_path / "review.sqlite").current()
    assert review.decisions == {"0": ACCEPT, "1": REJECT, "2": REJECT, "3": REJECT}
    assert agreements(review) == [(("first", "second"), 4, 0.75, 0.5)]


def test_the_queue_learns_what_is_rejected(tmp_path, monkeypatch):
    folder, rng = DataSetFolder(tmp_path), np.random.default_rng(0)
    names, faults = list(map(subject_name, range(200))), rng.normal(size=200)
    rows = {"subject": names, "status": "kept", "race_shift": 0, "anomaly_score": rng.uniform(0.7, 1, 200)}
    monkeypatch.setattr("explorer.dataset.review.queue.read_candidates", lambda _: pd.DataFrame(rows))
    for name, fault in zip(names, faults, strict=True):
        write_arrays(folder.candidate_file(name), latents=fault + rng.normal(size=(2, 1, 512)))
    poor = set(np.array(names)[faults > 0.7])

    def poor_among_the_next(count):
        queue, _ = review_queue(folder, folder.reviews.current())
        return len(poor.intersection(queue.loc[queue["decision"].isna(), "subject"][:count]))

    assert poor_among_the_next(20) < 10
    folder.reviews.record(Entry(name, REJECT if name in poor else ACCEPT) for name in names[:40])
    assert poor_among_the_next(20) >= 17


@pytest.mark.parametrize("note", ["=1+1", "'=quoted", '@home, "café"; <b>', "-", "'tis", "NA", "007"])
def test_notes_stay_text_through_csv(copy, tmp_path, note):
    subject = exported_subjects(copy)["subject"][0]
    Reviews(tmp_path / "theirs.sqlite").record([Entry(subject, REJECT, reviewer="+1", note=note, race="black")])
    theirs = Reviews(tmp_path / "theirs.sqlite").current()
    (tmp_path / "review.csv").write_bytes(as_csv(theirs))
    cells = pd.read_csv(tmp_path / "review.csv", dtype=str, keep_default_na=False).iloc[0]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert [import_csv(copy, tmp_path / "review.csv") for _ in range(2)] == [(1, 0), (0, 0)]
    assert copy.reviews.current().entries == theirs.entries


def test_an_import_is_whole_or_nothing_and_never_undoes_later_work(copy, tmp_path):
    subject, path = exported_subjects(copy)["subject"][0], tmp_path / "review.csv"
    for row, cause in (
        ("s9999999999,reject,", "no subject"),
        (f"{subject},rejct,", "Did you mean reject"),
        (f"{subject},reject,é", "UTF-8"),
    ):
        path.write_text(f"subject,decision,note\n{subject},accept,\n{row}\n", "cp1252")
        with pytest.raises(api.ExplorerError, match=f"line 3: .*{cause}"):
            import_csv(copy, path)
    assert copy.reviews.current().entries == {}
    copy.reviews.record([Entry(subject, REJECT, note="Keep this")])
    path.write_text(f"subject,decision,time\n{subject},accept,2001-01-01T00:00:00+00:00\n")
    assert import_csv(copy, path) == (0, 1)
    path.write_text(f"subject,decision\n{subject},accept\n")
    assert import_csv(copy, path) == (1, 0)
    assert replace(copy.reviews.current().entries[subject][0], time="") == Entry(subject, ACCEPT, note="Keep this")


def test_a_repair_replaces_one_age_alone_and_can_be_taken_back(built, copy, editor):
    subject, renderer = exported_subjects(copy)["subject"][0], ReviewRenderer(editor)
    picture = Picture(copy, subject, "age_04_07", "reference")
    with pytest.raises(api.ExplorerError, match="within its group"):
        renderer.repair(picture, {"age": 12})
    copy.reviews.record_repair(subject, picture.age_group, renderer.repair(picture, {"age": 7, "yaw": -12}))
    assert "review" in api.verify(copy.path)[0]
    api.build(copy.path)

    changed = {
        name for name, _ in contents(copy).items() - contents(built).items() if name.startswith(("images", "latents"))
    }
    assert changed == {*copy.image_names(subject, picture.age_group), f"latents/{subject}.npy"}
    rows = read_metadata(copy).query("repaired")
    assert rows["asked_yaw"].tolist() == [-12, 15, -12] and (rows["asked_age"] == 7).all()
    assert rows["measured_yaw"].tolist() == pytest.approx([-12, 15, -12], abs=5)

    copy.reviews.record_repair(subject, picture.age_group, None)
    api.build(copy.path)
    assert contents(copy) == contents(built)


def test_a_corrected_label_moves_a_subject_and_keeps_the_balance(copy):
    # Where a cell is overfull, whoever was chosen last gives way.
    first, *_, other = read_candidates(copy).query("status == 'kept'").itertuples()
    copy.reviews.record([Entry(first.subject, race=other.race, gender=other.gender)])
    pictures = {path: path.stat().st_mtime_ns for path in copy.path.glob(f"images/*/{first.subject}/*")}
    api.build(copy.path)
    assert (
        exported_subjects(copy).set_index("subject").loc[first.subject, "race"] == other.race
        and api.verify(copy.path) == []
    )
    assert other.subject not in set(exported_subjects(copy)["subject"]) and len(exported_subjects(copy)) == 3
    assert {path: path.stat().st_mtime_ns for path in pictures} == pictures


def test_the_server_says_whose_decision_stands_and_whether_the_plan_obeys_it(copy):
    rows = read_candidates(copy).query("status == 'kept'")[:1]
    subject, race = rows.iloc[0][["subject", "race"]]
    for entry, expected in (
        (Entry(subject, ACCEPT, reviewer="first"), [ACCEPT, False, True, race]),
        (Entry(subject, REJECT, reviewer="second"), [REJECT, True, False, race]),
        (Entry(subject, reviewer="second", race="black"), [ACCEPT, False, False, "black"]),
        (Entry(subject, reviewer="second"), [ACCEPT, False, True, race]),
    ):
        copy.reviews.record([entry])
        (view,) = subject_views(copy, rows, copy.reviews.current(), "first")
        assert [view["outcome"], view["isDisputed"], view["isApplied"], view["labels"]["race"]] == expected
        assert view["mine"]["decision"] == ACCEPT


def test_a_repair_may_not_make_a_probe_equal_its_reference(built, editor):
    subject = exported_subjects(built)["subject"][0]
    for variation, yaw in (("turned", 0), ("reference", 15)):
        with pytest.raises(api.ExplorerError, match="turned would equal its reference"):
            ReviewRenderer(editor).repair(Picture(built, subject, "adult", variation), {"yaw": yaw})


def test_an_added_face_comes_first_in_its_cell(copy, editor, tmp_path):
    others = api.plan(tmp_path / "other", copy.recipe.changed(seed=5)).query("status == 'kept'").itertuples()
    # A face that is added is judged as it stands, and so must be clearly grown up.
    chosen = max(others, key=lambda each: age_of(editor.original(each.seed).shot.attributes))
    with pytest.raises(api.ExplorerError, match="no place for Black"):
        add_subject(copy, editor, int(chosen.seed), "black")
    assert add_subject(copy, editor, int(chosen.seed), chosen.race) == (chosen.race, chosen.gender)
    with pytest.raises(api.ExplorerError, match="already a candidate"):
        add_subject(copy, editor, int(chosen.seed), chosen.race)
    kept = api.plan(copy.path).query("status == 'kept'")
    assert len(kept) == 3 and subject_name(chosen.seed) in set(kept["subject"])


def test_an_audit_draws_only_from_the_subjects_that_remain(copy):
    kept, *others = exported_subjects(copy)["subject"]
    copy.reviews.record(Entry(name, REJECT) for name in others)
    assert {draw_picture(copy)[0] for _ in range(20)} == {kept}


def test_an_audit_lasts_until_the_chosen_subjects_change(copy):
    subject = exported_subjects(copy)["subject"][0]
    copy.reviews.record_audit(plan_id(copy), "any", True, "")
    copy.reviews.record([Entry(subject, REJECT)])
    api.plan(copy.path)
    assert audit_of(copy).seen == 0
    copy.reviews.record_audit(plan_id(copy), "any", True, "")
    table = copy.subjects_file.read_bytes()
    copy.reviews.record([Entry(subject, REJECT, race="black")])
    api.plan(copy.path)
    assert copy.subjects_file.read_bytes() != table and audit_of(copy).seen == 1
