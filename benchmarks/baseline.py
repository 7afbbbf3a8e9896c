"""What a user would do without this product: the maker's OpenVINO graph, and a plain script around it."""

import threading
from pathlib import Path

import cv2
import numpy as np

from explorer.core.parallel import parallel_map
from explorer.models import runtime
from explorer.models.analysis.alignment import align
from explorer.models.analysis.landmark_detector import GENERATED_LANDMARKS
from explorer.models.generators.mobile_generator import MobileGenerator
from explorer.models.generators.mobilestylegan_weights import makers_graph
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN
from training.teachers import Teachers


class Maker:
    def __init__(self, precision: str, parallel: bool) -> None:
        self._network = runtime.Network(makers_graph(MobileGenerator().wheel, "SynthesisNetwork"), precision, parallel)

    def render(self, w: np.ndarray) -> np.ndarray:
        """1024 px. It is spared the conversion to bytes, which ours includes."""
        return self._network(w[None])[0]

    def shrunk(self, w: np.ndarray) -> np.ndarray:
        planes = [cv2.resize(plane, (256, 256), interpolation=cv2.INTER_AREA) for plane in self.render(w)]
        return (np.dstack(planes) * 127.5 + 128).clip(0, 255).astype(np.uint8)


def plain_script(maker: Maker, teachers: Path, latents: np.ndarray, folder: Path) -> None:
    """Renders, shrinks, saves, reloads, detects and embeds each face, on every core."""
    recognizer, own = load_recognizer(BUILT_IN, parallel=True), threading.local()

    def one(number: int) -> np.ndarray:
        path = folder / f"{number}.png"
        cv2.imwrite(path, maker.shrunk(latents[number])[..., ::-1])
        image = np.asarray(cv2.imread(path, cv2.IMREAD_COLOR_RGB))
        # A YuNet cannot be shared between threads.
        landmarks = vars(own).setdefault("teachers", Teachers(teachers)).landmarks(image)
        return recognizer.embed(align(image, GENERATED_LANDMARKS * 256 if landmarks is None else landmarks))

    list(parallel_map(one, range(len(latents))))
