"""Ages the LFW photographs, and grades the result with models that had no part in it."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from benchmarks.speed import best_maker, fresh_latents
from explorer import api
from explorer.core import pictures
from explorer.core.files import write_file
from explorer.core.progress import TerminalProgress
from explorer.models.analysis.alignment import portrait
from explorer.models.analysis.attributes import age_of
from explorer.models.analysis.face_detector import BUILT_IN, Detector, load_detector
from explorer.models.analysis.landmark_detector import GENERATED_LANDMARKS
from explorer.models.recognition.recognizer import BUILT_IN as BUILT_IN_RECOGNIZER
from explorer.photos.reading import face_in
from explorer.studies.ageing.agers import LatentAger
from explorer.studies.ageing.folder import AGES
from measurements.grading_model import GradingModel
from training.teachers import Teachers

TIMED, RENDERS = 8, 20
# The ager's constants were set on the people before this one.
FIRST_UNSEEN = "person030"
# A face counts as aligned where the detectors agree to within this share of the distance between its eyes.
AGREEMENT = 0.25


def landmarks_by(detector: Detector, jpegs: pd.Series) -> np.ndarray:
    def found(jpeg: bytes) -> np.ndarray:
        try:
            return face_in(jpeg, "it", detector)[1]
        except api.ExplorerError:
            return np.full((5, 2), np.nan)

    return np.stack(list(map(found, jpegs)))


def print_detection(yunet: Detector, jpegs: pd.Series) -> None:
    theirs, ours = landmarks_by(yunet, jpegs), landmarks_by(load_detector(BUILT_IN), jpegs)
    apart = np.linalg.norm(theirs - ours, axis=2).mean(1) / np.linalg.norm(theirs[:, 0] - theirs[:, 1], axis=1)
    counts = [np.isfinite(each[:, 0, 0]).sum() for each in (theirs, ours)]
    print(
        f"Of {len(jpegs)}, YuNet found {counts[0]} and the built-in {counts[1]}; "
        f"they agree on {(apart < AGREEMENT).sum()}"
    )


def print_speed(detector: Detector, jpegs: pd.Series) -> None:
    """From a file's bytes to eight pictures, in turn with the maker's graph."""
    editor, maker, times = api.Editor(device="cpu"), best_maker(False), []
    ager = LatentAger(editor)
    for jpeg in jpegs.sample(TIMED + 1):
        latents, started = fresh_latents(RENDERS), time.perf_counter()
        shot = editor.analyzer.measure(portrait(*face_in(jpeg, "it", detector)))
        ager.at_ages(shot, own := float(np.clip(age_of(shot.attributes), AGES[0], AGES[-1])), [own, *AGES])
        between = time.perf_counter()
        list(map(maker.render, latents))
        times.append((between - started, time.perf_counter() - between))
    ours, theirs = np.transpose(times[1:])
    print(
        f"A photograph: {ours.mean():.2f} s, and {ours.max():.2f} at most. "
        f"{RENDERS} of the maker's renders: {theirs.mean():.2f} s"
    )


def print_ages(rows: pd.DataFrame, folder: Path, grading_model: GradingModel, teachers: Teachers) -> None:
    def faces() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for name in rows["file_name"]:
            found = teachers.landmarks(image := pictures.decode((folder / name).read_bytes()))
            yield image, GENERATED_LANDMARKS * len(image) if found is None else found

    rows = rows.assign(
        graded=grading_model.grading_model(faces())["age"].to_numpy(),
        picture=[Path(name).stem for name in rows["file_name"]],
    )
    rows["error"] = (rows["graded"] - rows["asked_age"]).abs()
    print(rows.groupby("picture")[["asked_age", "measured_age", "graded", "error", "similarity"]].mean().round(2))
    rows.to_csv(folder.parent / "graded.csv", index=False)
    aged = rows[rows["picture"].str.startswith("age_")]
    steps = aged.pivot_table("graded", "file", "asked_age").diff(axis=1).iloc[:, 1:]
    print(
        f"The graded age errs by {aged['error'].mean():.2f} years, "
        f"by {aged['error'][aged['file'] > FIRST_UNSEEN].mean():.2f} on unseen people, "
        f"and rises in {(steps > 0).mean(axis=None):.0%} of steps"
    )


def main(work: Path, teachers: Path, grading: Path, people: int = 300, skip: int = 0) -> None:
    """The study is kept in `WORK/ageing`. Remove that to run it afresh."""
    table, models = pd.read_parquet(grading / "lfw-pairs.parquet"), Teachers(teachers)
    yunet = load_detector(teachers / "detector-yunet.onnx")
    print_detection(yunet, table["jpeg"])
    photographs, folder = work / "ageing" / "lfw", work / "ageing" / "study"
    for number, (_, rows) in list(enumerate(table.groupby("person")))[skip : skip + people]:
        for sitting, jpeg in enumerate(rows["jpeg"]):
            write_file(photographs / f"person{number:03}" / f"{sitting}.jpg", jpeg)
    recognizers, started = [str(models.recognizer_path), BUILT_IN_RECOGNIZER], time.perf_counter()
    study = api.ageing(photographs, folder, recognizers, TerminalProgress(), ages=(20, 80), detector=yunet.source)
    print(f"The study took {time.perf_counter() - started:.0f} s", study.photographs["status"].value_counts(), sep="\n")
    print(study.identity.round(3).to_string(), study.findings.to_string(), *study.summary, sep="\n")
    rows = pd.read_csv(folder / "pictures.csv")
    print_ages(rows[rows["recognizer"] == models.recognizer_path.stem], folder, GradingModel(work), models)
    print_speed(yunet, table["jpeg"])


if __name__ == "__main__":
    typer.run(main)
