"""Input past a stated limit is refused before it is loaded, here by a process that could not hold it."""

import os
import struct
import subprocess
import sys
import zlib

import pytest

MEMORY = 2_000_000_000
SCRIPT = f"""
import resource, sys
from pathlib import Path
from explorer import api
from explorer.photos import files, reading
from explorer.dataset.folder import DataSetFolder
from explorer.models.checkpoints import read_weights
from explorer.dataset.review.exchange import import_csv
from explorer.editing.slider_training import read_marks
from explorer.photos.labels import labels_from_table
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY}, {MEMORY}))
vast = Path("vast.csv")
for attempt in (
    lambda: api.load_recipe(vast),
    lambda: api.Recipe(subjects=10**9),
    lambda: api.scores(vast),
    lambda: api.load_slider(vast),
    lambda: read_marks(vast),
    lambda: labels_from_table(vast, []),
    lambda: import_csv(DataSetFolder(sys.argv[1]), vast),
    lambda: read_weights(vast),
    lambda: read_weights(Path("greedy.pkl")),
    lambda: files.on_disk(vast).read(),
    lambda: reading.decoded(Path("bomb.png").read_bytes(), "bomb.png"),
):
    try:
        print("accepted", attempt())
    except api.ExplorerError as error:
        print(error)
"""


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


@pytest.mark.skipif(sys.platform != "linux", reason="it needs sparse files and a limit on memory")
def test_oversized_input_is_refused_within_a_memory_cap(built, tmp_path):
    with (tmp_path / "vast.csv").open("wb") as file:
        file.truncate(5_000_000_000)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    (tmp_path / "bomb.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(1000))))
    (tmp_path / "greedy.pkl").write_bytes(b"\x80\x04Nr\xff\xff\xff\x7f\x8e" + struct.pack("<Q", 2**40))
    command = [sys.executable, "-c", SCRIPT, built.path]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    causes = ["limit of 1 MB", "20000", "limit of 4000 MB", "limit of 1 MB", "limit of 50 MB", "limit of 50 MB"]
    causes += ["limit of 20 MB", "limit of 4000 MB", "damaged", "limit of 250 MB", "80 megapixels"]
    assert done.returncode == 0, done.stderr
    for said, cause in zip(done.stdout.splitlines(), causes, strict=True):
        assert cause in said


def test_results_can_be_redirected_under_a_windows_code_page(tmp_path):
    (tmp_path / "scores.csv").write_text("score,mated\n0.9,1\n0.8,1\n0.1,0\n")
    command = [sys.executable, "-m", "explorer", "scores", tmp_path / "scores.csv"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert "d′" in done.stdout.decode()
