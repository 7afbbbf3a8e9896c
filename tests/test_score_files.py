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
    "blank rows": "enrol_subject,probe_subject,score\n" + "".join(f"{a},{b},{score}\n,,\n\n" for a, b, score in NAMED),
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
    assert (again["mated_count"], again["mated_failed"], again["non_mated_failed"]) == (5, 1, 1)
    assert again["eer_with_failures"] == 0.4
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


def table_of(tmp_path, spell, mated=False, encoding="utf-8"):
    """`spell` gives each letter of `NAMED` its name as the enrolled and as the probe subject."""
    rows = [f"{spell[a][0]},{spell[b][1]},{score}" + f",{int(a == b)}" * mated for a, b, score in NAMED]
    header = "enrol_subject,probe_subject,score" + ",mated" * mated
    (tmp_path / "scores.csv").write_text("\n".join([header, *rows]), encoding)
    return tmp_path / "scores.csv"


PLAIN = {letter: (letter, letter) for letter in "abcd"}
ALIKE = [("s0", "S0"), ("3", "3.0"), ("1", "001"), ("1.1", "1.10"), ("Ann Lee", "Ann  Lee")]


def eer_and_subjects(path, **options):
    figures = api.scores(path, **options)
    return figures["eer"], figures["subjects"]


@pytest.mark.parametrize(
    ("names", "encoding"),
    [("дуб вяз ива ель", "cp1251"), ("Léa Lèa Lêa Lëa", "cp1252"), ("王伟 李娜 张敏 刘洋", "gbk")],
)
def test_names_in_a_code_page_stay_apart_when_read_and_written(tmp_path, names, encoding):
    spell = {letter: (name, name) for letter, name in zip("abcd", names.split(), strict=True)}
    path = table_of(tmp_path, spell, encoding=encoding)
    assert eer_and_subjects(path, write=("bob", tmp_path / "out")) == eer_and_subjects(tmp_path / "out") == (0.25, 4)


def test_composed_and_decomposed_accents_are_one_person(tmp_path):
    assert eer_and_subjects(table_of(tmp_path, PLAIN | {"b": ("Jos\u00e9", "Jose\u0301")})) == (0.25, 4)


@pytest.mark.parametrize(("first", "second"), ALIKE)
def test_near_identical_subjects_are_refused_unless_mated_settles_them(run, tmp_path, first, second):
    one, two = PLAIN | {"b": (first, second)}, PLAIN | {"a": (first, first), "b": (second, second)}
    for spell in (one, two):
        status, out, error = run("scores", table_of(tmp_path, spell))
        assert (status, out) == (1, "") and "line 3" in error and f"'{first}'" in error and f"'{second}'" in error
        assert eer_and_subjects(table_of(tmp_path, spell, mated=True)) == (0.25, 4)
    api.scores(table_of(tmp_path, one, mated=True), write=("bob", tmp_path / "out"))
    assert eer_and_subjects(tmp_path / "out") == (0.25, 4)


def test_mated_can_join_some_spellings_and_part_others(tmp_path):
    spell = PLAIN | {"a": ("x", "x"), "b": ("X", "X"), "c": ("3", "3.0")}
    assert eer_and_subjects(table_of(tmp_path, spell, mated=True)) == (0.25, 4)


def test_alike_subjects_that_are_never_compared_pass_only_as_a_rare_coincidence(tmp_path):
    path = table_of(tmp_path, PLAIN | {"a": ("xQ", "xQ"), "c": ("Xq", "Xq")}, mated=True)
    with pytest.raises(api.ExplorerError, match="line 4: 'xQ' and 'Xq'"):
        api.scores(path)
    path.write_text(path.read_text() + "".join(f"\nid{number},b,0.1,0" for number in range(200)))
    assert api.scores(path)["subjects"] == 204


@pytest.mark.parametrize("name", ["", "nan", "???", "L\ufffda", "1.23457E+11"])
def test_what_is_left_of_a_lost_id_is_no_person(tmp_path, name):
    with pytest.raises(api.ExplorerError, match="line 3: a subject is missing"):
        api.scores(table_of(tmp_path, PLAIN | dict.fromkeys("bc", (name, name))))


def test_shared_cases(shared):
    for case in ("clean", "cp1251"):
        assert api.scores(shared / "cases" / f"scores-{case}.csv")["eer"] == pytest.approx(0.07)
    for case, spellings in (("letter-case", "'S0' and 's0'"), ("float-ids", r"'0' and '0\.0'")):
        with pytest.raises(api.ExplorerError, match=f"line 2: {spellings}"):
            api.scores(shared / "cases" / f"scores-{case}.csv")
