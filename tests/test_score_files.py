import json
import subprocess
import sys

import pytest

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
