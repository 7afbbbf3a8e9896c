import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from explorer.core.errors import ExplorerError
from explorer.core.files import write_table
from explorer.core.identifiers import canonical, check_distinct
from explorer.core.text import read_text

ALIKE = [
    ("s0", "S0"),
    ("1", "1.0"),
    ("1", "001"),
    ("10", "1.000000000000000000e+01"),
    ("3", "3,0"),
    ("s7", "s007"),
    ("Ann Lee", "Ann  Lee"),
    ("Ann Lee", "Ann\u00a0Lee"),
    ("Ann Lee", "Ann_Lee"),
    ("Ann", "\ufeffAnn"),
    ("Ann", "Ann\x00"),
    ("Ann", "\x1b[32mAnn\x1b[0m"),
    ("Jos\u00e9", "Jose\u0301"),
    ("José", r"Jos\xe9"),
    (r"\xe4\xf3\xe1", r"\xc4\xf3\xe1"),
]


@pytest.mark.parametrize(("first", "second"), ALIKE)
def test_near_identical_names_are_refused_with_both_spellings(first, second):
    with pytest.raises(ExplorerError, match=r"^labels\.csv: ") as refusal:
        check_distinct([first, "other", first, second], "labels.csv")
    assert first in str(refusal.value) and "rename one" in str(refusal.value)


def test_different_names_pass():
    long_numbers = [str(10**40), str(10**40 + 1)]
    names = ["1", "10", "1.5", "-1", "1e5", "10e4", "0a1", "a01", "s1", "s10", "Li Na", "Lina", "José", "Jose"]
    check_distinct(names * 2 + long_numbers, "labels.csv")
    assert canonical(" Jose\u0301\u00a0") == "Jos\u00e9"


@pytest.mark.parametrize(("encoding", "names"), [("cp1251", "дуб вяз"), ("cp1252", "Léa Lèa"), ("gbk", "王伟 李娜")])
def test_names_in_a_code_page_stay_apart_wherever_they_are_written(tmp_path, encoding, names):
    (tmp_path / "names").write_text(names, encoding)
    read = read_text(tmp_path / "names", 100).split()
    assert len(set(read)) == 2
    write_table(tmp_path / "names.csv", pd.DataFrame({"name": read}))
    assert pd.read_csv(tmp_path / "names.csv")["name"].tolist() == read
    assert json.loads(json.dumps(read, ensure_ascii=False).encode()) == read
    with closing(sqlite3.connect(":memory:")) as database:
        assert list(database.execute("select ?, ?", read).fetchone()) == read
