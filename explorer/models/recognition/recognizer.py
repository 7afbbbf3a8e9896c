"""Face recognisers behind one interface: aligned crops in, unit embeddings out."""

import copy
import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.files import sha256
from explorer.core.parallel import Item, Result, parallel_map
from explorer.core.text import safe_name
from explorer.models import store
from explorer.models.analysis.alignment import CROP_SIZE, align
from explorer.models.recognition import iresnet
from explorer.models.recognition.preprocessing import Preprocessing
from explorer.models.runtime import Network, ov, read_graph

BUILT_IN, BUILT_IN_SIZE = "arcface-mini", 128
PREFERRED = "w600k_mbf"
DOWNLOADED = dict.fromkeys((PREFERRED, "w600k_r50", "glintr100", "auraface"), Preprocessing())
DOWNLOADED["sface"] = Preprocessing(scale="0..255")
PACKS = {"buffalo_sc": PREFERRED, "buffalo_l": "w600k_r50", "antelopev2": "glintr100"}
MAGFACE = Preprocessing("bgr", "0..1")
BUILT_IN_NOTICE = (
    f"{BUILT_IN} is Face Explorer's small built-in recogniser. It makes more errors than "
    f"InsightFace's ArcFace ({PREFERRED}), and its figures are not that model's."
)
CONTRACT = "one input, a batch of colour faces, and an embedding as its first output"
SHORTEST_EMBEDDING = 32


def built_in_path() -> Path:
    return store.shipped("assets") / f"{BUILT_IN}.onnx"


@functools.cache
def built_in_sha256() -> str:
    return sha256(built_in_path())


def _known_names() -> dict[str, str]:
    """By hash, because AuraFace and InsightFace publish different models under one file name."""
    return {built_in_sha256(): BUILT_IN} | {store.DOWNLOADS[name].sha256: name for name in DOWNLOADED}


def _scales_its_own_input(graph: ov.Model) -> bool:
    """InsightFace's MXNet conversions subtract 127.5 themselves, and so take raw bytes."""
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Convolution":
            break
        if node.get_type_name() == "Subtract":
            subtracted = node.input_value(1).get_node()
            return subtracted.get_type_name() == "Constant" and bool(np.all(subtracted.get_data() > 100))
    return False


def if_valid(embedding: np.ndarray) -> np.ndarray | None:
    """None for one that has no direction: empty, all zeros, or not finite."""
    return embedding if 0 < np.linalg.norm(embedding) < np.inf else None


class Recognizer:
    """An ONNX model or an iResNet checkpoint. `source` loads it again."""

    is_fallback = False

    def __init__(self, path: Path, source: str, stated: dict[str, str], parallel: bool = False) -> None:
        self.source, self.sha256 = source, sha256(path)
        known = source if source in (BUILT_IN, *DOWNLOADED) else _known_names().get(self.sha256)
        is_checkpoint = path.suffix.lower() in iresnet.SUFFIXES
        graph, self.gives_quality = iresnet.read_checkpoint(path) if is_checkpoint else (read_graph(path), False)
        own = (
            MAGFACE
            if self.gives_quality
            else Preprocessing(scale="0..255" if _scales_its_own_input(graph) else "-1..1")
        )
        self._own = DOWNLOADED.get(known or "", own)
        self.preprocessing = self._own._replace(**stated)
        self.is_as_published = bool(known) and self.preprocessing == self._own

        self.name = known or safe_name(path.stem)
        if not known and self.name in _known_names().values():
            self.name += f"-{self.sha256[:8]}"
        if self.preprocessing != self._own:
            self.name += "".join(f"_{stated[field]}" for field in Preprocessing._fields if field in stated)
        try:
            self._fit_input(graph)
            self._network = Network(graph, parallel=parallel)
            trial = self._output(np.zeros((CROP_SIZE, CROP_SIZE, 3), np.uint8))
            if trial.squeeze().ndim != 1 or trial.size < SHORTEST_EMBEDDING:
                raise ValueError(trial.shape)
        except (RuntimeError, ValueError) as error:
            raise ExplorerError(f"{path} is not a face recogniser, which has {CONTRACT}.") from error

    def _fit_input(self, graph: ov.Model) -> None:
        (declared,) = (port.partial_shape for port in graph.inputs)
        sides = [side.get_length() if side.is_static else None for side in declared][1:]
        self._channels_last = sides[-1:] == [3]
        height, width = (side or CROP_SIZE for side in (sides[:-1] if self._channels_last else sides[1:]))
        if not 0 < width <= height:
            raise ValueError(sides)
        self._size = height, width
        graph.reshape([1, height, width, 3] if self._channels_last else [1, 3, height, width])

    def _output(self, crop: np.ndarray) -> np.ndarray:
        height, width = self._size
        if height != CROP_SIZE:
            crop = cv2.resize(crop, (height, height))
        # The 112×96 template of SphereFace is the middle of ArcFace's.
        x = self.preprocessing.apply(crop[:, (height - width) // 2 :][:, :width])
        return self._network(np.ascontiguousarray(x.transpose(1, 2, 0) if self._channels_last else x)[None])

    def features(self, crop: np.ndarray) -> np.ndarray:
        """The embedding as the model gives it. MagFace's quality is its length."""
        return self._output(crop).ravel().astype(np.float32)

    def features_of(self, image: np.ndarray, landmarks: np.ndarray) -> np.ndarray | None:
        return if_valid(self.features(align(image, landmarks)))

    def embed(self, crop: np.ndarray) -> np.ndarray:
        """The unit embedding of one aligned crop; the dot product of two is their similarity."""
        if (embedding := if_valid(self.features(crop))) is None:
            raise ExplorerError(f"The recogniser {self.name} gave an empty or invalid embedding.")
        return embedding / np.linalg.norm(embedding)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return parallel_map(work, items)

    def given(self, preprocessing: Preprocessing) -> "Recognizer":
        other = copy.copy(self)
        other.preprocessing = preprocessing
        return other

    @property
    def fingerprint(self) -> str:
        """The same for two recognisers only if they give the same embeddings."""
        if self.preprocessing == self._own:
            return self.sha256
        return hashlib.sha256(f"{self.sha256}{self.preprocessing}".encode()).hexdigest()

    @property
    def record(self) -> dict[str, str] | None:
        """None for a fallback, so that the next run tries the default again."""
        return None if self.is_fallback else {"name": self.name, "sha256": self.sha256, "source": self.source}


def load_recognizer(model: str | None = None, parallel: bool = False) -> Recognizer:
    from explorer.models.recognition import loading

    return loading.load_recognizer(model, parallel)


def load_recorded(record: dict[str, str], parallel: bool = False) -> Recognizer:
    from explorer.models.recognition import loading

    return loading.load_recorded(record, parallel)
