"""PyEER's two files, as NumPy, pandas and people write them."""

import io

import numpy as np
import pandas as pd
import pytest

from explorer import api
from explorer.evaluation.score_files import read_score_table

RNG = np.random.default_rng(0)
FRACTIONS = RNG.normal(0.55, 0.13, 120).round(4), RNG.normal(0.15, 0.13, 300).round(4)
WHOLE = tuple((scores * 500).clip(1).astype(int) for scores in FRACTIONS)


def saved(array, **options):
    np.savetxt(text := io.StringIO(), array, **options)
    return text.getvalue()


def wrapped(scores, width, separator=" "):
    return "".join(separator.join(map(str, scores[at : at + width])) + "\n" for at in range(0, len(scores), width))


def after(ids, scores):
    return "".join(f"{ids.format(number, number // 7)}{score}\n" for number, score in enumerate(scores))


def read(tmp_path, texts, **options):
    for name, text in zip(("genuine.txt", "impostor.txt"), texts, strict=True):
        (tmp_path / name).write_text(text)
    table = read_score_table(tmp_path, **options)
    return [table["score"][table["mated"] == mated].tolist() for mated in (True, False)]


FORMS = {
    "one a line": lambda scores: wrapped(scores, 1),
    "ten a line": lambda scores: wrapped(scores, 10),
    "a short last line": lambda scores: wrapped(scores, 7, "\t"),
    "one row": lambda scores: wrapped(scores, len(scores), ","),
    "commas and spaces": lambda scores: wrapped(scores, 10, ", ").replace("\n", ",\n"),
    "semicolons": lambda scores: wrapped(scores, 10, ";").replace(".", ","),
    "decimal commas": lambda scores: wrapped(scores, 1).replace(".", ","),
    "savetxt": lambda scores: saved(scores, header="Scores of run 2", footer="That is all of them"),
    "savetxt of a matrix": lambda scores: saved(scores.reshape(-1, 6), delimiter=","),
    "savetxt with ids": lambda scores: saved(np.column_stack([np.arange(len(scores)) + 1000, scores])),
    "pandas with its index": lambda scores: pd.Series(scores).to_csv(),
    "pandas with tabs": lambda scores: pd.Series(scores).to_csv(sep="\t"),
    "pandas with no header": lambda scores: pd.Series(scores).to_csv(header=False),
    "pandas with a name": lambda scores: pd.Series(scores, name="Score").to_csv(index=False),
    "R": lambda scores: '"","x"\n' + after('"{}",', scores),
    "a title and a heading": lambda scores: "Run 2\n\nenrol,probe,similarity\n" + after("a{},b{},", scores),
    "numbers for ids": lambda scores: after("{} {} ", scores),
    "quoted names": lambda scores: after('"Ann Lee {}" "Bo {}" ', scores),
}
FORMS_OF_FRACTIONS = {
    "pandas": lambda scores: pd.Series(scores).to_csv(index=False),
    "pandas of a matrix": lambda scores: pd.DataFrame(scores.reshape(-1, 10)).to_csv(),
    "a name before ten": lambda scores: "".join(f"ann {line}\n" for line in wrapped(scores, 10).splitlines()),
    "ids with a point": lambda scores: after("1{}.1 2{}.2 ", scores),
}


@pytest.mark.parametrize(
    ("form", "scores"),
    [pytest.param(form, FRACTIONS, id=name) for name, form in (FORMS | FORMS_OF_FRACTIONS).items()]
    + [pytest.param(form, WHOLE, id=f"{name}, whole") for name, form in FORMS.items()],
)
def test_every_score_is_read_and_nothing_else(tmp_path, form, scores):
    assert read(tmp_path, map(form, scores)) == [pytest.approx(each.tolist()) for each in scores]


@pytest.mark.parametrize(
    ("form", "scores", "cause"),
    [
        (lambda scores: wrapped(scores, 2), FRACTIONS, "line 1: it is unclear which"),
        (lambda scores: wrapped(scores, 3), WHOLE, "unclear which"),
        (lambda scores: wrapped(scores, 1).replace("\n", " 1\n"), FRACTIONS, "unclear which"),
        (lambda scores: saved(scores.reshape(-1, 6) + np.arange(6)), FRACTIONS, "unclear which"),
        (lambda scores: pd.Series(scores).to_csv(index=False), WHOLE, "line 1: 0 may be a score or the header"),
        (lambda scores: f"{len(scores)}\n{wrapped(scores, 1)}", FRACTIONS, "line 1: this is the number of scores"),
        (lambda scores: f"{wrapped(scores, 1)}{len(scores)}\n", FRACTIONS, "line 121: this is the number of scores"),
        (lambda scores: wrapped(scores, 1) + "The mean is 0.5\n", FRACTIONS, "line 121"),
        (lambda scores: after("{} ", scores) + "Mean 0.5\n", FRACTIONS, "line 121"),
        (lambda scores: wrapped(scores, 10) + "0.1 0.2 high\n", FRACTIONS, "line 13: score should be a number"),
        (lambda scores: wrapped(scores, 1) + "#N/A\n", FRACTIONS, "line 121: score should be a number"),
        (lambda scores: "score\n#DIV/0!\n" + wrapped(scores, 1), FRACTIONS, "line 2: score should be a number"),
        (lambda scores: wrapped(np.tile(scores, 300), 10**6, ","), FRACTIONS, "line 1: .* limit of 200,000"),
        (lambda scores: "score quality\n" + after("{} ", scores), FRACTIONS, "with its score last"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_by_its_cause(tmp_path, form, scores, cause):
    with pytest.raises(api.ExplorerError, match=cause):
        read(tmp_path, map(form, scores))


def test_a_first_score_of_zero_is_kept_or_asked_about(tmp_path):
    assert read(tmp_path, ["0.9\n", "0\n0.2\n0\n"]) == [[0.9], [0, 0.2, 0]]
    assert read(tmp_path, ["0.0\n0.9\n", "0.0\n0.2\n"]) == [[0, 0.9], [0, 0.2]]
    with pytest.raises(api.ExplorerError, match=r"write the score as 0\.0"):
        read(tmp_path, ["0.9\n", "0\n0.2\n0.3\n"])


@pytest.mark.parametrize("index", [False, True])
def test_missing_values_of_pandas_are_failures(tmp_path, index):
    texts = [pd.Series([np.nan, score, np.nan]).to_csv(index=index) for score in (0.9, 0.1)]
    assert read(tmp_path, texts, failures=True) == [[-np.inf, score, -np.inf] for score in (0.9, 0.1)]


def test_a_short_line_that_has_its_score_is_no_failure(tmp_path):
    with pytest.raises(api.ExplorerError, match="line 2: the rows have different lengths"):
        read(tmp_path, ["Ann Lee 0.9\nBo 0.8\n", "a b 0.1\n"], failures=True)


@pytest.mark.parametrize(("count", "scale"), [(20_000, 500), (300, 500), (5000, 20)])
def test_a_histogram_is_read_once_it_says_so(tmp_path, count, scale):
    mated = (FRACTIONS[0] * scale).astype(int)
    non_mated = (np.random.default_rng(1).normal(0.15, 0.13, count) * scale).clip(0).astype(int)
    texts = wrapped(mated, 1), wrapped(counts := np.bincount(non_mated, minlength=scale), 1)
    with pytest.raises(api.ExplorerError, match="looks like a histogram"):
        read(tmp_path, texts)
    assert read(tmp_path, [texts[0], "count\n" + texts[1]]) == [mated.tolist(), sorted(non_mated)]
    assert read(tmp_path, [texts[0], "score\n" + texts[1]])[1] == counts.tolist()


@pytest.mark.parametrize(("counts", "cause"), [("3\n1.5", "line 3"), ("3\n\n4", "line 4"), ("1\n1e12", "limit")])
def test_a_bad_histogram_is_refused(tmp_path, counts, cause):
    with pytest.raises(api.ExplorerError, match=cause):
        read(tmp_path, ["5\n", f"count\n{counts}\n"])


def test_the_header_of_pandas_is_no_comparison_in_a_file_of_bob(tmp_path):
    (tmp_path / "scores").write_text(pd.DataFrame([[1, 0.9], [-1, 0.1]]).to_csv(sep=" ", index=False))
    assert read_score_table(tmp_path / "scores")["score"].tolist() == [0.9, 0.1]


@pytest.mark.parametrize("case", ["ten-a-line", "pandas"])
def test_shared_cases(shared, case):
    figures = api.scores(*(shared / "cases" / f"{case}-{kind}.txt" for kind in ("genuine", "impostor")))
    assert (figures["eer"], figures["mated_count"], figures["non_mated_count"]) == (pytest.approx(0.07), 100, 200)
