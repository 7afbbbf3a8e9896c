"""Face recognisers behind one interface: aligned crops in, unit embeddings out."""

import functools
import re
import sys
from pathlib import Path

import numpy as np

from explorer.errors import ExplorerError, suggestion
from explorer.files import sha256
from explorer.models import store
from explorer.models.alignment import CROP_SIZE, network_input
from explorer.models.runtime import Network, ov, read_graph

BUILT_IN, BUILT_IN_SIZE = "arcface-mini", 128
PREFERRED = "w600k_mbf"
DOWNLOADED = (PREFERRED, "w600k_r50")
BUILT_IN_NOTICE = (
    f"{BUILT_IN} is Face Explorer's small built-in recogniser. It makes more errors than "
    f"InsightFace's ArcFace ({PREFERRED}), and its figures are not that model's."
)
CONTRACT = "one float input of [N, 3, 112, 112], RGB, (x − 127.5) / 127.5, and an embedding as first output"


def built_in_path() -> Path:
    return store.shipped("assets") / f"{BUILT_IN}.onnx"


@functools.cache
def built_in_sha256() -> str:
    return sha256(built_in_path())


def _scales_its_own_input(graph: ov.Model) -> bool:
    """InsightFace's MXNet conversions subtract 127.5 themselves, and so take raw bytes."""
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Convolution":
            break
        if node.get_type_name() == "Subtract":
            subtracted = node.input_value(1).get_node()
            return subtracted.get_type_name() == "Constant" and bool(np.all(subtracted.get_data() > 100))
    return False


class Recognizer:
    """An ONNX model that follows ArcFace's contract. `source` loads it again."""

    def __init__(self, path: Path, name: str, source: str, parallel: bool = False) -> None:
        self.name, self.source, self.sha256 = name, source, sha256(path)
        graph = read_graph(path)
        shape = ov.PartialShape([1, 3, CROP_SIZE, CROP_SIZE])
        refusal = ExplorerError(f"{path} is not an ArcFace recogniser, which has {CONTRACT}.")
        declared = graph.inputs[0].partial_shape if len(graph.inputs) == 1 else ov.PartialShape([])
        if not declared.compatible(ov.PartialShape([-1, 3, CROP_SIZE, CROP_SIZE])):
            raise refusal
        try:
            graph.reshape(shape)
            self._takes_bytes = _scales_its_own_input(graph)
            self._network = Network(graph, parallel=parallel)
            trial = self._network(np.zeros(shape.to_shape(), np.float32))
        except RuntimeError as error:
            raise refusal from error
        if trial.squeeze().ndim != 1 or trial.size < 32:
            raise refusal

    def embed(self, crop: np.ndarray) -> np.ndarray:
        """The unit embedding of one aligned crop; the dot product of two is their similarity."""
        x = network_input(crop[None])
        embedding = self._network((x + 1) * 127.5 if self._takes_bytes else x).ravel().astype(np.float32)
        length = np.linalg.norm(embedding)
        if not 0 < length < np.inf:
            raise ExplorerError(f"The recogniser {self.name} gave an empty or invalid embedding.")
        return embedding / length

    @property
    def record(self) -> dict[str, str]:
        return {"name": self.name, "sha256": self.sha256, "source": self.source}


def _onnx_file(path: Path) -> Path:
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.suffix.lower() == ".onnx" and file.name[0] != ".")
        # An InsightFace pack also holds its detector and attribute models.
        files = [file for file in files if file.stem in (*DOWNLOADED, "glintr100")] or files
        if len(files) != 1:
            raise ExplorerError(f"{path} holds {len(files)} ONNX files. Name the recogniser's own file.")
        return files[0]
    if not path.exists():
        known = suggestion(str(path), (BUILT_IN, *DOWNLOADED))
        raise ExplorerError(f"The recogniser {str(path)!r} is neither a file nor a known name. {known}")
    return path


def load_recognizer(model: str | None = None, parallel: bool = False) -> Recognizer:
    """`model` is a known name, a file, a folder or `hf://owner/repo/file`.

    With none, InsightFace's ArcFace, or the built-in model where that cannot be downloaded.
    """
    if model is None:
        try:
            return load_recognizer(PREFERRED, parallel)
        except store.DownloadError:
            print(
                f"{PREFERRED} could not be downloaded, so {BUILT_IN} is used. {BUILT_IN_NOTICE}",
                file=sys.stderr,
            )
            return load_recognizer(BUILT_IN, parallel)
    if model == BUILT_IN:
        return Recognizer(built_in_path(), model, model, parallel)
    if model in DOWNLOADED:
        return Recognizer(store.fetch(model), model, model, parallel)
    if model.startswith("hf://"):
        path = store.fetch_from_hub(model)
    else:
        path = _onnx_file(Path(model).expanduser()).absolute()
        model = str(path)
    # The name goes into spreadsheets, and must not borrow a known model's.
    name = re.sub(r"^\W|[^\w. -]", "_", path.stem)
    known = {BUILT_IN: built_in_sha256()} | {each: store.DOWNLOADS[each].sha256 for each in DOWNLOADED}
    if name in known and sha256(path) != known[name]:
        name += f"-{sha256(path)[:8]}"
    return Recognizer(path, name, model, parallel)


def load_recorded(record: dict[str, str], parallel: bool = False) -> Recognizer:
    """The very model that was used before, or a refusal."""
    recognizer = load_recognizer(record["source"], parallel)
    if recognizer.sha256 != record["sha256"]:
        raise ExplorerError(
            f"The recogniser {record['source']} has changed since it was last used here. "
            "Name it with --recognizer to use it as it is now."
        )
    return recognizer
