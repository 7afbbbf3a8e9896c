"""Lists the FairFace and UTKFace training photographs with their labels and landmarks."""

import re
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import typer
from tqdm import tqdm

from explorer.models.analysis.alignment import portrait_transform
from training.faces import LANDMARK_COLUMNS, landmarks_of, read_rgb
from training.teachers import Teachers

POSE_LABEL_EVERY = 6
UTK_NAME = re.compile(r"(\d+)_([01])_([0-4])_")
UTK_RACES = ("white", "black", "asian", "indian", None)


def race_name(fairface_label: str) -> str:
    return "asian" if "Asian" in fairface_label else fairface_label.lower().replace(" ", "_")


def age_band(fairface_label: str) -> tuple[int, int]:
    years = [int(number) for number in re.findall(r"\d+", fairface_label)]
    return years[0], years[1] if len(years) == 2 else 90


def fairface_rows(folder: Path) -> list[dict]:
    rows = []
    for label in pd.read_csv(folder / "fairface_label_train.csv").to_dict("records"):
        if (path := folder / label["file"]).exists():
            youngest, oldest = age_band(label["age"])
            rows.append(
                {"path": str(path), "source": "fairface", "youngest": youngest, "oldest": oldest}
                | {"gender": label["gender"].lower(), "race": race_name(label["race"])}
            )
    return rows


def utkface_rows(folder: Path, held_out: set[str]) -> list[dict]:
    rows = []
    for path in sorted(folder.glob("*.jpg")):
        if path.name not in held_out and (match := UTK_NAME.match(path.name)):
            age, gender, race = map(int, match.groups())
            rows.append(
                {"path": str(path), "source": "utkface", "youngest": age, "oldest": age}
                | {"gender": ("male", "female")[gender], "race": UTK_RACES[race]}
            )
    return rows


def in_generator_frame(image: np.ndarray, landmarks: np.ndarray, size: int = 192) -> np.ndarray:
    return cv2.warpAffine(image, portrait_transform(landmarks, size), (size, size), borderMode=cv2.BORDER_REPLICATE)


def with_pose_and_expression(faces: pd.DataFrame, teachers: Teachers) -> pd.DataFrame:
    some = faces.iloc[::POSE_LABEL_EVERY]
    labels = [
        teachers.pose_and_expression(in_generator_frame(read_rgb(path), landmarks))
        for path, landmarks in zip(some["path"], landmarks_of(some), strict=True)
    ]
    return faces.join(pd.DataFrame(labels, index=some.index))


def main(work: Path, teachers: Path, grading: Path, fairface: Path, utkface: Path) -> None:
    held_out = set(pd.read_parquet(grading / "utkface-val.parquet", columns=["file"])["file"])
    labellers = Teachers(teachers)
    found = []
    for row in tqdm(fairface_rows(fairface) + utkface_rows(utkface, held_out), mininterval=10):
        if (landmarks := labellers.landmarks(read_rgb(row["path"]))) is not None:
            found.append(row | dict(zip(LANDMARK_COLUMNS, landmarks.ravel(), strict=True)))
    work.mkdir(parents=True, exist_ok=True)
    with_pose_and_expression(pd.DataFrame(found), labellers).to_parquet(work / "faces-photographs.parquet")


if __name__ == "__main__":
    typer.run(main)
