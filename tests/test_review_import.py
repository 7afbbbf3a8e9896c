"""Who a row of an imported review belongs to, and which of two rows stands."""

import pytest

from explorer.core.errors import ExplorerError
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.review.exchange import as_csv, import_csv
from explorer.dataset.review.records import ACCEPT, REJECT, Entry

SUBJECT = "s0000000001"
EARLY, LATE = "2030-01-01T00:00:00+00:00", "2031-01-01T00:00:00+00:00"


@pytest.fixture
def folder(tmp_path):
    folder = DataSetFolder(tmp_path)
    folder.candidate_file(SUBJECT).parent.mkdir(parents=True)
    folder.candidate_file(SUBJECT).touch()
    return folder


def imported(folder, *rows):
    text = "subject,decision,reviewer,time\n" + "".join(f"{SUBJECT},{row}\n" for row in rows)
    (folder.path / "review.csv").write_text(text, "utf-8")
    return import_csv(folder, folder.path / "review.csv")


@pytest.mark.parametrize(("stored", "written"), [("Jos\u00e9", "Jose\u0301"), ("Jose\u0301", "Jos\u00e9")])
def test_a_reviewer_is_the_same_however_an_accent_is_composed(folder, stored, written):
    folder.reviews.record([Entry(SUBJECT, REJECT, reviewer=stored)])
    assert imported(folder, f"accept,{written},") == (1, 0)
    assert folder.reviews.current().decisions == {SUBJECT: ACCEPT}


@pytest.mark.parametrize(("stored", "written"), [("Ann", "ann"), ("007", "7")])
def test_a_second_spelling_of_a_reviewer_is_refused_unless_both_are_known(folder, stored, written):
    with pytest.raises(ExplorerError, match=f"line 3: The reviewers '{stored}' and '{written}'"):
        imported(folder, f"reject,{stored},", f"accept,{written},")
    folder.reviews.record([Entry(SUBJECT, REJECT, reviewer=stored)])
    with pytest.raises(ExplorerError, match=f"line 2: The reviewers '{stored}' and '{written}'"):
        imported(folder, f"accept,{written},")
    folder.reviews.record([Entry(SUBJECT, ACCEPT, reviewer=written)])
    (folder.path / "review.csv").write_bytes(as_csv(folder.reviews.current()))
    assert import_csv(folder, folder.path / "review.csv") == (0, 0)


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_rows_that_differ_the_later_in_time_stands(folder, order):
    with pytest.raises(ExplorerError, match="line 3: An earlier row"):
        imported(folder, *["reject,Ann,", "accept,Ann,"][::order])
    imported(folder, *[f"reject,Ann,{EARLY}", f"accept,Ann,{LATE}"][::order])
    assert folder.reviews.current().decisions == {SUBJECT: ACCEPT}
