"""Real and synthetic faces for `validity`, aligned by one detector and embedded by five recognisers."""

from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from explorer.core import pictures
from explorer.core.errors import ExplorerError
from explorer.core.files import cached_arrays, write_file
from explorer.core.groups import ADULT, ADULT_AGE
from explorer.core.parallel import parallel_map
from explorer.dataset.folder import DataSetFolder
from explorer.models import runtime
from explorer.models.analysis.alignment import align
from explorer.models.analysis.face_detector import load_detector
from explorer.models.generators.generator import INT8
from explorer.models.generators.loading import load_generator
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.photos.reading import face_in
from training.photographs import age_band, race_name, utkface_rows
from training.real_adults import OLDEST

GRADERS = ("EdgeFace", "Intel")
# UTKFace gives every baby the age of 1, and the youngest synthetic children are drawn at 2.5.
REAL_CHILDREN = {"age_13_16": (13, 16), "age_07_10": (7, 10), "age_01_04": (2, 4)}
CHILDREN_A_CELL, PROBES_A_REFERENCE = 50, 2
Embed = Callable[[np.ndarray], np.ndarray]


def _intel(path: Path) -> Embed:
    network = runtime.Network(runtime.core().read_model(path), parallel=True)

    def embed(crop: np.ndarray) -> np.ndarray:
        pixels = cv2.resize(crop[:, 8:104, ::-1], (128, 128)).transpose(2, 0, 1)[None]
        embedding = network(np.ascontiguousarray(pixels, np.float32)).ravel()
        return embedding / np.linalg.norm(embedding)

    return embed


class Embedder:
    def __init__(self, models: Path) -> None:
        named = {"EdgeFace": "edgeface-xs.onnx", "Espressif": "espressif-mbf.onnx:bgr"}
        named["CASIA MobileFaceNet"] = "arcface-mobilefacenet.onnx"
        recognizers: dict[str, Embed] = {"Intel": _intel(models / "intel-reid-0095.xml")}
        recognizers[BUILT_IN] = load_recognizer(BUILT_IN, True).embed
        for name, file in named.items():
            recognizers[name] = load_recognizer(str(models / file), True).embed
        self.recognizers = recognizers
        self.detector = load_detector(models / "detector-yunet.onnx")

    def _embeddings(self, content: bytes) -> list[np.ndarray]:
        try:
            crop = align(*face_in(content, "the picture", self.detector))
        except ExplorerError:
            return []
        return [embed(crop) for embed in self.recognizers.values()]

    def embedded(self, faces: pd.DataFrame, read: Callable, sources: Iterable, saved: Path) -> pd.DataFrame:
        """The rows in whose picture, `read(source)`, one face is found, with a column for each recogniser."""

        def compute() -> dict[str, np.ndarray]:
            found = list(parallel_map(lambda source: self._embeddings(read(source)), sources))
            columns = zip(self.recognizers, zip(*filter(None, found), strict=True), strict=True)
            return {name: np.array(rows) for name, rows in columns} | {"found": np.array(list(map(bool, found)))}

        arrays = cached_arrays(saved, compute)
        return faces[arrays.pop("found")].assign(**{name: list(rows) for name, rows in arrays.items()})


def lfw(embedder: Embedder, grading: Path, work: Path) -> pd.DataFrame:
    table = pd.read_parquet(grading / "lfw-pairs.parquet")
    return embedder.embedded(table[["person"]], bytes, table["jpeg"], work / "lfw.npz")


def real_faces(embedder: Embedder, grading: Path, utkface: Path, work: Path) -> pd.DataFrame:
    """Adults of FairFace's validation split, and children of UTKFace. Neither was used to calibrate."""
    adults = pd.read_parquet(grading / "fairface-val.parquet")
    adults = adults[[low >= ADULT_AGE and high <= OLDEST for low, high in map(age_band, adults["age"])]]
    labels = pd.DataFrame(
        {"age_group": ADULT, "race": adults["race"].map(race_name), "gender": adults["gender"].str.lower()}
    )
    everyone = pd.DataFrame(utkface_rows(utkface, set())).dropna().sample(frac=1, random_state=0)
    children = pd.concat(
        everyone[everyone["youngest"].between(*span)]
        .groupby(["race", "gender"])
        .head(CHILDREN_A_CELL)
        .assign(age_group=age)
        for age, span in REAL_CHILDREN.items()
    )
    return pd.concat(
        [
            embedder.embedded(labels, bytes, adults["jpeg"], work / "adults.npz"),
            embedder.embedded(
                children[list(labels)], Path.read_bytes, map(Path, children["path"]), work / "children.npz"
            ),
        ],
        ignore_index=True,
    )


def synthetic_pictures(embedder: Embedder, folder: DataSetFolder, subjects: pd.DataFrame) -> pd.DataFrame:
    """Every reference and a few probes, which take the variations in turn, with the `file` that an export saves."""
    recipe, generator = folder.recipe, load_generator(parallel=True, precision=INT8)
    variations, rows = list(recipe.pictures.values()), []
    for number, subject in enumerate(subjects.to_dict("records")):
        probes = 1 + (PROBES_A_REFERENCE * number + np.arange(PROBES_A_REFERENCE)) % len(recipe.variations)
        rows += [subject | {"age_group": age, "picture": each} for age in recipe.age_groups for each in (0, *probes)]

    def exported(row: dict) -> bytes:
        variation, age = variations[row["picture"]], recipe.age_groups.index(row["age_group"])
        path = folder.work / "graded" / f"{row['subject']}-{age}-{row['picture']}{variation.suffix}"
        if not path.exists():
            image = generator.render(folder.candidate_array(row["subject"], "latents")[age, row["picture"]])
            write_file(path, pictures.encode(variation.degrade(image), variation.jpeg))
        return path.read_bytes()

    files = list(parallel_map(exported, rows))
    return embedder.embedded(pd.DataFrame(rows).assign(file=files), bytes, files, folder.work / "validity.npz")
