import json
import subprocess
import sys

import pytest

from explorer import api

ROWS = [(0.3, 1), (0.7, 1), (0.8, 1), (0.9, 1), (0.1, 0), (0.2, 0), (0.4, 0), (0.6, 0)]
CLEAN = "score,mated\n" + "".join(f"{score},{mated}\n" for score, mated in ROWS)
SAVED = {
    "clean": CLEAN.encode(),
    "excel": CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "title and blanks": f"Résultats, 2nd run\n\n{CLEAN}\n,\n".encode("cp1252"),
    "typeset minus": CLEAN.replace("0.1,", "−0.1,").encode(),
    "words": CLEAN.upper().replace(",1", ", Genuine").replace(",0", ", Impostor").encode(),
    "extra columns": "\n".join(f'"a, b",{line}' for line in CLEAN.splitlines()).encode(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(run, tmp_path, content):
    (tmp_path / "scores.csv").write_bytes(content)
    status, out, _ = run("scores", tmp_path / "scores.csv", "--json")
    figures = json.loads(out)
    assert (status, figures["eer"], figures["mated_count"], figures["mated_mean"]) == (0, 0.25, 4, pytest.approx(0.675))
    assert figures["fnmr_at_fmr"] == {"0.0001": None, "0.001": None, "0.01": None}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "NaN,1\n", "line 10: score should be a number"),
        (CLEAN + "0.5,\n", "line 10: mated should be"),
        ("score,mated\n0.5,1\n", "no non-mated scores"),
        ("similarity,label\n0.5,1\n", "one column named score"),
        ("score,mated\n0,5,1\n", "different lengths"),
        ("score,mated\n", "has no scores"),
        (CLEAN + "inf,1\n", "line 10: score should be a number"),
        ('score,mated\n"1,250",1\n980,0\n', "may mark thousands"),
        ("enrol_subject,probe_subject,mated,score\na,b,1,0.5\n", "does not agree"),
        ("", "one column named score"),
        (CLEAN.replace("\n0.", "\n-0."), "--distances"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(run, tmp_path, content, cause):
    (tmp_path / "scores.csv").write_text(content)
    status, out, error = run("scores", tmp_path / "scores.csv")
    assert (status, out) == (1, "") and cause in error


def test_distances_give_the_same_rates(run, tmp_path):
    (tmp_path / "scores.csv").write_text("score,mated\n" + "".join(f"{2 - score},{mated}\n" for score, mated in ROWS))
    assert json.loads(run("scores", tmp_path / "scores.csv", "--json", "--distances")[1])["eer"] == 0.25


def test_scores_loads_no_network_library(tmp_path):
    (tmp_path / "scores.csv").write_text(CLEAN)
    command = [sys.executable, "-X", "importtime", "-m", "explorer", "scores", tmp_path / "scores.csv"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "EER 25.000%" in result.stdout
    assert not any(f" {name}\n" in result.stderr for name in ("torch", "openvino", "gradio"))


PEOPLE = [("a", "a"), ("b", "b"), ("c", "c"), ("d", "d"), ("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]
NAMED = [(*people, score) for people, (score, _) in zip(PEOPLE, ROWS, strict=True)]
BOB = {
    "csv": "probe_subject_id,bio_ref_subject_id,score\n" + "".join(f"{a},{b},{score}\n" for a, b, score in NAMED),
    "typed header": "Enrol Subject;Probe Subject;Score\n" + "".join(f"{a};{b};{score}\n" for a, b, score in NAMED),
    "four columns": "# A comment\n" + "".join(f"{a} {b}  {b}/1 {score}\n" for a, b, score in NAMED),
    "five columns": "".join(f"{a} {a}/0 {b} {b}/1 {score}\n" for a, b, score in NAMED),
    "two columns": "".join(f"{2 * mated - 1}\t{score}\n" for score, mated in ROWS),
}


@pytest.mark.parametrize("form", BOB)
def test_files_of_bob_give_intervals_where_they_name_subjects(tmp_path, form):
    (tmp_path / "scores").write_text(BOB[form])
    figures = api.scores(tmp_path / "scores")
    assert figures["eer"] == 0.25 and figures["subjects"] == (None if form == "two columns" else 4)
    if figures["subjects"]:
        low, high = figures["intervals"]["eer"]
        assert low < 0.25 < high and figures["subjects_needed"]["0.01"] == 31


@pytest.mark.parametrize("form", ["bob", "bob-measure", "pyeer"])
def test_written_scores_read_back_the_same_with_their_failures(run, tmp_path, form):
    (tmp_path / "scores.csv").write_text(BOB["csv"] + "a,a,\na,c,NaN\n")
    assert "line 10" in run("scores", tmp_path / "scores.csv")[2]
    status, out, _ = run("scores", tmp_path / "scores.csv", "--failures", "--write", form, tmp_path / "out")
    assert status == 0 and "1 and 1 failed" in out
    again = api.scores(tmp_path / "out", failures=True)
    assert (again["eer"], again["mated_count"], again["mated_failed"], again["non_mated_failed"]) == (0.4, 5, 1, 1)
    assert again["mated_mean"] == pytest.approx(0.675)
    assert (
        "already exists" in run("scores", tmp_path / "scores.csv", "--failures", "--write", form, tmp_path / "out")[2]
    )


def test_the_two_files_of_pyeer(run, tmp_path):
    files = [tmp_path / "g.txt", tmp_path / "i.txt"]
    files[0].write_text("".join(f"{score}\n" for score, mated in ROWS if mated) + "\n")
    files[1].write_text("".join(f"x y z {score}\n" for score, mated in ROWS if not mated))
    assert api.scores(*files)["eer"] == 0.25
    assert (
        "need both of their files" in run("scores", files[0])[2]
        and "lower on average" in run("scores", *files[::-1])[2]
    )
    files[0].write_text("0.9\nnan\n")
    assert "line 2: score should be a number" in run("scores", *files)[2]


def test_a_fault_is_found_at_its_line_in_any_part_of_a_long_file(run, tmp_path, monkeypatch):
    monkeypatch.setattr("explorer.core.tables.CELLS_AT_ONCE", 4)
    (tmp_path / "scores.csv").write_text(CLEAN)
    assert api.scores(tmp_path / "scores.csv")["eer"] == 0.25
    for place in range(1, len(ROWS) + 1):
        for line, cause in (("0,5,1", "different lengths"), ("high,1", f"line {place + 1}: score")):
            lines = CLEAN.splitlines()
            (tmp_path / "scores.csv").write_text("\n".join([*lines[:place], line, *lines[place:]]))
            assert cause in run("scores", tmp_path / "scores.csv")[2]


def test_subjects_that_look_like_numbers_stay_apart(tmp_path):
    (tmp_path / "scores").write_text("1.1 1.1 p 0.9\n1.1 1.10 p 0.1\n07 7 p 0.2\n")
    figures = api.scores(tmp_path / "scores")
    assert (figures["mated_count"], figures["subjects"]) == (1, 4)
