"""Kills builds at random moments, races two, and fills a disk, then compares each result with an undisturbed one."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import typer

from explorer import api
from explorer.core.files import sha256
from explorer.dataset.folder import DataSetFolder
from explorer.models.recognition.recognizer import BUILT_IN

RECIPE = api.Recipe(
    subjects=4, size=128, age_groups=["adult", "age_04_07"], races=["black", "white"], variations="hard"
)


def contents(folder: Path) -> dict[str, str]:
    return {name: sha256(folder / name) for name in DataSetFolder(folder).exported_names()}


def main(kills: int = 20, small_disk: Path | None = None) -> None:
    """`--small-disk` is an empty folder on a file system of about 50 MB, which is filled for a while."""
    rng = np.random.default_rng()
    with tempfile.TemporaryDirectory() as scratch:
        (recipe := Path(scratch, "recipe.toml")).write_text(RECIPE.to_toml(), encoding="utf-8")

        def start(folder: Path) -> subprocess.Popen:
            options = ["--recipe", str(recipe), "--recognizer", BUILT_IN]
            command = [sys.executable, "-m", "explorer", "build", str(folder), *options]
            return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8")

        def last_words(process: subprocess.Popen) -> str:
            said = process.communicate()[1]
            return said.splitlines()[-1] if process.returncode else "finished"

        def resumes_whole(folder: Path) -> bool:
            api.build(folder, RECIPE, BUILT_IN)
            return contents(folder) == expected and not api.verify(folder)

        started = time.perf_counter()
        assert last_words(start(Path(scratch, "undisturbed"))) == "finished"
        duration, expected = time.perf_counter() - started, contents(Path(scratch, "undisturbed"))

        survived = killed = 0
        while killed < kills:
            process = start(folder := Path(tempfile.mkdtemp(dir=scratch)))
            time.sleep(duration * (killed + rng.random()) / kills)
            if process.poll() is None:
                process.kill()
                process.communicate()
                killed, survived = killed + 1, survived + resumes_whole(folder)
            else:
                duration *= 0.97
        print(f"{survived} of {kills} killed builds resumed to the same files", flush=True)

        outcomes = list(map(last_words, [start(Path(scratch, "raced")) for _ in range(2)]))
        print(f"Two at once: {outcomes}; the same files: {contents(Path(scratch, 'raced')) == expected}", flush=True)

        for number, moment in enumerate(("face-explorer.json", "images", "latents") if small_disk else ()):
            assert small_disk
            process = start(folder := small_disk / str(number))
            while not (folder / moment).exists() and process.poll() is None:
                time.sleep(0.005)
            with (ballast := small_disk / "ballast").open("wb", buffering=0) as file:
                file.write(bytes(shutil.disk_usage(small_disk).free))
            said = last_words(process)
            ballast.unlink()
            print(f"A full disk after {moment}: {said[:16]}; resumed to the same files: {resumes_whole(folder)}")
            shutil.rmtree(folder)


if __name__ == "__main__":
    typer.run(main)
