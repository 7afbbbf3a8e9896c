"""The table of training faces: a row a picture, with its landmarks and whatever labels it has."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from explorer.models.analysis.alignment import CROP_SIZE, TEMPLATE, similarity_transform, warp

LANDMARK_COLUMNS = [f"{axis}{point}" for point in range(5) for axis in "xy"]
MIRRORED_ORDER = [1, 0, 2, 4, 3]


def read_rgb(path: str | Path) -> np.ndarray:
    image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise SystemExit(f"{path} is not a picture.")
    return image


def saved_face(path: Path, image: np.ndarray, landmarks: np.ndarray, **labels: Any) -> dict[str, Any]:
    """Writes a generated face, and returns its row."""
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 97])
    return {"path": str(path)} | labels | dict(zip(LANDMARK_COLUMNS, landmarks.ravel(), strict=True))


def load_faces(work: Path) -> pd.DataFrame:
    tables = [pd.read_parquet(path) for path in sorted(work.glob("faces-*.parquet"))]
    return pd.concat(tables, ignore_index=True)


def landmarks_of(faces: pd.DataFrame) -> np.ndarray:
    return faces[LANDMARK_COLUMNS].to_numpy(np.float64).reshape(-1, 5, 2)


def jittered_crop(path: str, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An aligned crop with the small errors of landmarks and exposure that real use brings."""
    matrix = similarity_transform(landmarks, TEMPLATE + rng.normal(0, 1.5, (5, 2)))
    crop = warp(read_rgb(path), matrix, CROP_SIZE)
    return cv2.addWeighted(crop, rng.uniform(0.85, 1.15), crop, 0, rng.uniform(-8, 8))
