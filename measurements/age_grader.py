"""An age model that shares neither a backbone nor a photograph with those that steer or label: DINOv2, and a ridge
regression fitted to the All-Age-Faces data set (Cheng et al.), whose people are mostly Asian."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from explorer.core import pictures
from explorer.core.errors import ExplorerError
from explorer.core.files import cached_arrays
from explorer.core.pictures import resized
from explorer.models.analysis.face_detector import Detector, main_face
from measurements.grading_model import SIDE, Backbone
from training.features import Features
from training.photograph_heads import window

# Every face is shrunk to this side first, which leaves little trace of compression or of the generator's smooth skin.
COARSE = 56
OLDEST_CHILD, AN_ADULT_AGE, OLDEST = 19, 45, 45
Face = tuple[np.ndarray, np.ndarray]


def coarse_window(image: np.ndarray, landmarks: np.ndarray, side: int) -> np.ndarray:
    return resized(resized(window(image, landmarks, 2 * COARSE), COARSE), side)


class AgeGrader:
    def __init__(self, all_age_faces: Path, detector: Detector, work: Path) -> None:
        """`all_age_faces` holds the original pictures, named like `00000A02.jpg`."""
        self._features, self._detector = Features(Backbone(), SIDE), detector
        paths = sorted(all_age_faces.glob("*A*.jpg"))
        table = pd.DataFrame({"path": paths, "age": [int(path.stem.split("A")[1]) for path in paths]})
        place = table.sample(frac=1, random_state=0).groupby("age").cumcount()
        table = table[(table["age"] <= OLDEST_CHILD) | ((table["age"] <= OLDEST) & (place < AN_ADULT_AGE))]
        seen = self.seen((path.read_bytes() for path in table["path"]), work / "all-age-faces.npz")
        ridge = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(100, 100_000, 7)))
        self._root_age = ridge.fit(seen["features"], np.sqrt(table["age"][seen["found"]]))

    def _face(self, content: bytes) -> Face | None:
        image = pictures.decode(content)
        try:
            return image, main_face(self._detector.faces_in(image), image, "the picture")
        except ExplorerError:
            return None

    def seen(self, contents: Iterable[bytes], saved: Path) -> dict[str, np.ndarray]:
        """Whether a face was `found` in each picture, and the `features` of those that were."""

        def compute() -> dict[str, np.ndarray]:
            faces = list(map(self._face, contents))
            features = self._features.of(filter(None, faces), coarse_window)
            return {"found": np.array(list(map(bool, faces))), "features": features}

        return cached_arrays(saved, compute)

    def ages(self, contents: Iterable[bytes], saved: Path) -> np.ndarray:
        """NaN where no face is found."""
        seen = self.seen(contents, saved)
        ages = np.full(len(seen["found"]), np.nan)
        ages[seen["found"]] = self._root_age.predict(seen["features"]) ** 2
        return ages
