"""Face recognisers behind one interface: aligned crops in, unit embeddings out."""

import copy
import functools
import hashlib
from pathlib import Path

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.files import sha256
from explorer.core.parallel import parallel_map
from explorer.core.text import safe_name
from explorer.models import store
from explorer.models.analysis.alignment import align
from explorer.models.onnx_files import whole_sha256
from explorer.models.recognition import iresnet
from explorer.models.recognition.network import CONTRACT, EmbeddingNetwork, trial_pictures
from explorer.models.recognition.preprocessing import Preprocessing
from explorer.models.runtime import ov, read_graph

BUILT_IN, BUILT_IN_SIZE = "arcface-mini", 256
PREFERRED = "w600k_mbf"
DOWNLOADED = dict.fromkeys((PREFERRED, "w600k_r50", "glintr100", "auraface"), Preprocessing())
DOWNLOADED["sface"] = BYTES = Preprocessing(scale="0..255")
PACKS = {"buffalo_sc": PREFERRED, "buffalo_l": "w600k_r50", "antelopev2": "glintr100"}
MAGFACE = Preprocessing("bgr", "0..1")
BUILT_IN_NOTICE = (
    f"{BUILT_IN} is Face Explorer's small built-in recogniser. It makes more errors than "
    f"InsightFace's ArcFace ({PREFERRED}), and its figures are not that model's."
)
# The cosine above which quite different pictures count as having one embedding.
SAME = 0.999


def built_in_path() -> Path:
    return store.shipped("assets") / f"{BUILT_IN}.onnx"


@functools.cache
def built_in_sha256() -> str:
    return sha256(built_in_path())


def _known_names() -> dict[str, str]:
    """By hash, because AuraFace and InsightFace publish different models under one file name."""
    return {built_in_sha256(): BUILT_IN} | {store.DOWNLOADS[name].sha256: name for name in DOWNLOADED}


def _centres_its_own_input(graph: ov.Model) -> bool:
    """InsightFace's MXNet conversions subtract 127.5 themselves, and so take raw bytes."""
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Convolution":
            break
        if node.get_type_name() == "Subtract":
            subtracted = node.input_value(1).get_node()
            return subtracted.get_type_name() == "Constant" and bool(np.all(subtracted.get_data() > 100))
    return False


def _shrinks_its_own_input(graph: ov.Model) -> bool:
    """A graph that begins by dividing by 127.5 or 255 takes raw bytes too."""
    first = graph.get_parameters()[0]
    while first.get_type_name() in ("Parameter", "Convert", "Transpose"):
        if len(readers := first.output(0).get_target_inputs()) != 1:
            return False
        first = readers.pop().get_node()
    if first.get_type_name() not in ("Multiply", "Divide"):
        return False
    sources = (port.get_node() for port in first.input_values())
    factors = (source.get_data() for source in sources if source.get_type_name() == "Constant")
    return any(np.all(each > 100 if first.get_type_name() == "Divide" else abs(each) < 0.01) for each in factors)


def if_valid(embedding: np.ndarray) -> np.ndarray | None:
    """None for one that has no direction: empty, all zeros, or not finite."""
    return embedding if 0 < np.linalg.norm(embedding) < np.inf else None


class Recognizer:
    """An ONNX model or an iResNet checkpoint. `source` loads it again."""

    is_fallback = False
    map = staticmethod(parallel_map)

    def __init__(self, path: Path, source: str, stated: dict[str, str], parallel: bool = False) -> None:
        self.source, self.file_sha256 = source, sha256(path)
        known = source if source in (BUILT_IN, *DOWNLOADED) else _known_names().get(self.file_sha256)
        self.sha256 = self.file_sha256 if known else whole_sha256(path, self.file_sha256)
        is_checkpoint = path.suffix.lower() in iresnet.SUFFIXES
        graph, self.gives_quality = iresnet.read_checkpoint(path) if is_checkpoint else (read_graph(path), False)
        try:
            self._network = EmbeddingNetwork(graph, parallel)
        except (RuntimeError, ValueError) as error:
            raise ExplorerError(f"{path} is not a face recogniser, which has {CONTRACT}.") from error
        is_centred, is_shrunk = _centres_its_own_input(graph), _shrinks_its_own_input(graph)
        # Under such a model's plain hash, version 0.2.2 cached embeddings of the wrong scale.
        self._is_rescaled = not known and not is_centred and (is_shrunk or self._network.takes_integers)
        own = BYTES if is_centred or self._is_rescaled else Preprocessing()
        self._own = DOWNLOADED.get(known or "", MAGFACE if self.gives_quality else own)
        self.preprocessing = self._own._replace(**stated)
        self.is_as_published = bool(known) and self.preprocessing == self._own

        self.name = known or safe_name(path.stem)
        if not known and self.name in _known_names().values():
            self.name += f"-{self.sha256[:8]}"
        if self.preprocessing != self._own:
            self.name += "".join(f"_{stated[field]}" for field in Preprocessing._fields if field in stated)
        if not self.is_as_published:
            self._check_preprocessing(path)

    def _check_preprocessing(self, path: Path) -> None:
        kind = self._network.input_type
        if self._network.takes_integers and (self.preprocessing.scale != BYTES.scale or kind == ov.Type.i8):
            raise ExplorerError(
                f"{path} takes integers ({kind.get_type_name()}), which cannot hold the scale "
                f"{self.preprocessing.scale}. Export it with a float input, or give uint8 the scale {BYTES.scale}."
            )
        trials = np.stack([self.features(picture) for picture in trial_pictures()], dtype=float)
        lengths = np.linalg.norm(trials, axis=1)
        if np.isfinite(lengths).all() and (trials @ trials.T > SAME * np.outer(lengths, lengths)).all():
            raise ExplorerError(
                f"{path} gives every picture the same embedding with {self.preprocessing}. Check its weights, "
                f"or state the scale that it expects after its name, such as :{BYTES.scale}."
            )

    def features(self, crop: np.ndarray) -> np.ndarray:
        """The embedding as the model gives it. MagFace's quality is its length."""
        return self._network(crop, self.preprocessing)

    def features_of(self, image: np.ndarray, landmarks: np.ndarray) -> np.ndarray | None:
        return if_valid(self.features(align(image, landmarks)))

    def embed(self, crop: np.ndarray) -> np.ndarray:
        """The unit embedding of one aligned crop; the dot product of two is their similarity."""
        if (embedding := if_valid(self.features(crop))) is None:
            raise ExplorerError(f"The recogniser {self.name} gave an empty or invalid embedding.")
        return embedding / np.linalg.norm(embedding)

    def given(self, preprocessing: Preprocessing) -> "Recognizer":
        other = copy.copy(self)
        other.preprocessing = preprocessing
        return other

    @property
    def fingerprint(self) -> str:
        """The same for two recognisers only if they give the same embeddings."""
        if self.preprocessing == self._own and not self._is_rescaled:
            return self.sha256
        return hashlib.sha256(f"{self.sha256}{self.preprocessing}".encode()).hexdigest()

    @property
    def record(self) -> dict[str, str] | None:
        """None for a fallback, so that the next run tries the default again."""
        return None if self.is_fallback else {"name": self.name, "sha256": self.sha256, "source": self.source}
