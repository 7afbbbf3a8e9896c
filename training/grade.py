"""Grades the shipped networks on photographs and faces that they never saw, by the product's path."""

import json
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import typer

from explorer.core import pictures
from explorer.core.errors import ExplorerError
from explorer.core.parallel import parallel_map
from explorer.editing.editor import Editor
from explorer.evaluation.metrics import Scores, summarise
from explorer.models.analysis.alignment import align
from explorer.models.analysis.analyzer import FaceAnalyzer
from explorer.models.analysis.attribute_estimator import AttributeEstimator
from explorer.models.analysis.attributes import CHANNELS, describe
from explorer.models.analysis.face_detector import BUILT_IN as BUILT_IN_DETECTOR
from explorer.models.analysis.face_detector import Detector, load_detector, main_face
from explorer.models.generators.mobile_generator import MobileGenerator
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN
from training import labelling_model
from training.edited import chunk_latents
from training.features import Features
from training.labels import HARMONIC_AT_FULL_LIGHT
from training.photographs import race_name
from training.teachers import Teachers

FRESH_SEED = 3_300_000_000
# Far past the chunks of edited faces that are trained on.
FRESH_CHUNK = 1000


def with_crops(path: Path, detector: Detector, every: int = 1) -> pd.DataFrame:
    """A grading table with each picture's aligned `crop`, or None where no face was found."""
    table = pd.read_parquet(path).iloc[::every]

    def crop(jpeg: bytes) -> np.ndarray | None:
        image = pictures.decode(jpeg)
        try:
            return align(image, main_face(detector.faces_in(image), image, "the picture"))
        except ExplorerError:
            return None

    return table.assign(crop=list(parallel_map(crop, table["jpeg"])))


def grade_recognizer(grading: Path, detector: Detector) -> dict:
    photographs = with_crops(grading / "lfw-pairs.parquet", detector)
    found = photographs.dropna(subset="crop")
    first, second = np.triu_indices(len(found), 1)
    mated = found["person"].to_numpy()[first] == found["person"].to_numpy()[second]
    embeddings = np.stack(list(map(load_recognizer(BUILT_IN).embed, found["crop"])))
    scores = (embeddings @ embeddings.T)[first, second]
    return {"faces_found": f"{len(found)} of {len(photographs)}"} | summarise(Scores.of(scores[mated], scores[~mated]))


def grade_attributes(grading: Path, every: int = 1) -> dict:
    """A picture with no face found counts as wrong; age errors are over those found."""
    estimator = AttributeEstimator(parallel=True)

    def read(name: str) -> pd.DataFrame:
        table = with_crops(grading / f"{name}-val.parquet", load_detector(BUILT_IN_DETECTOR), every)
        crops = table["crop"].dropna()
        return table.join(
            describe(np.stack(list(parallel_map(estimator.read, crops)))).set_axis(crops.index).add_suffix("_read")
        )

    fairface, utkface = read("fairface"), read("utkface")
    races = fairface["race"].map(race_name)
    age_errors = (utkface["age_read"] - utkface["age"]).abs()
    return {
        "faces_found": {
            "fairface": fairface["crop"].notna().mean(),
            "utkface": utkface["crop"].notna().mean(),
        },
        "gender_fairface": (fairface["gender"].str.lower() == fairface["gender_read"]).mean(),
        "gender_utkface": (utkface["gender"].str.lower() == utkface["gender_read"]).mean(),
        "gender_utkface_over_16": (utkface["gender"].str.lower() == utkface["gender_read"])[utkface["age"] > 16].mean(),
        "race": (races == fairface["race_read"]).mean(),
        "race_recall": (races == fairface["race_read"]).groupby(races).mean().to_dict(),
        "age_error": age_errors.mean(),
        "age_error_up_to_16": age_errors[utkface["age"] <= 16].mean(),
        "age_error_up_to_16_by_race": age_errors[utkface["age"] <= 16].groupby(utkface["race"]).mean().to_dict(),
    }


def grade_generated(teachers: Teachers, faces: int = 200) -> dict:
    analyzer = FaceAnalyzer(MobileGenerator(parallel=True))
    latents = analyzer.generator.latents(range(FRESH_SEED, FRESH_SEED + faces))
    shots = list(parallel_map(analyzer.render, latents))
    ours = describe(np.stack([shot.attributes for shot in shots]))
    theirs = pd.DataFrame([teachers.pose_and_expression(shot.image) for shot in shots])
    light = np.array([teachers.light(shot.image) for shot in shots]) / HARMONIC_AT_FULL_LIGHT
    drafts = parallel_map(analyzer.generator.draft, latents)
    return {
        "yaw_error": (ours["yaw"] - theirs["yaw"]).abs().mean(),
        "pitch_error": (ours["pitch"] - theirs["pitch"]).abs().mean(),
        "smile_correlation": ours["smile"].corr(theirs["happy"] - theirs["sad"]),
        "light_correlation": np.corrcoef(ours["light"], light)[0, 1],
        "draft_psnr": np.mean([cv2.PSNR(shot.image, draft) for shot, draft in zip(shots, drafts, strict=True)]),
    }


def grade_occlusions() -> dict[str, float]:
    """Its correlation with its labelling model."""
    editor = Editor(parallel=True)
    shots = list(parallel_map(editor.analyzer.render, chunk_latents(editor, FRESH_CHUNK)))
    faces = ((shot.image, shot.landmarks) for shot in shots)
    seen = Features(labelling_model.Backbone(), labelling_model.SIDE).of(faces, labelling_model.whole_picture)
    ours = pd.DataFrame([shot.attributes for shot in shots], columns=list(CHANNELS))
    return labelling_model.evidence(seen).corrwith(ours, drop=True).to_dict()


def main(teachers: Path, grading: Path) -> None:
    labellers = Teachers(teachers)
    detectors = load_detector(teachers / "detector-yunet.onnx"), load_detector(BUILT_IN_DETECTOR)
    figures = {
        "recognizer": {each.name: grade_recognizer(grading, each) for each in detectors},
        "attribute_estimator": grade_attributes(grading),
        "generated": grade_generated(labellers),
        "occlusion_detector": grade_occlusions(),
    }
    print(json.dumps(figures, indent=2, default=float))


if __name__ == "__main__":
    typer.run(main)
