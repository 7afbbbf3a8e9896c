"""How a recogniser wants its pixels."""

from typing import NamedTuple

import numpy as np

COLOURS = ("rgb", "bgr")
# What is subtracted from a pixel's red, green and blue bytes, and what the rest is divided by.
SCALES = {
    "-1..1": (127.5, 127.5),
    "0..1": (0, 255),
    "0..255": (0, 1),
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}


class Preprocessing(NamedTuple):
    """The default is ArcFace's."""

    colour: str = "rgb"
    scale: str = "-1..1"

    def __str__(self) -> str:
        return f":{self.colour}:{self.scale}"

    def apply(self, image: np.ndarray) -> np.ndarray:
        """[H, W, 3] RGB bytes as float32 [3, H, W]."""
        centre, spread = (np.array(part, np.float32).reshape(-1, 1, 1) for part in SCALES[self.scale])
        scaled = (np.ascontiguousarray(image.transpose(2, 0, 1), np.float32) - centre) / spread
        return scaled if self.colour == "rgb" else scaled[::-1]


def split_stated(model: str) -> tuple[str, dict[str, str]]:
    """`mine.onnx:bgr:0..1` as the model and the fields that it states."""
    stated: dict[str, str] = {}
    while True:
        rest, colon, last = model.rpartition(":")
        if not colon or last.lower() not in (*COLOURS, *SCALES):
            return model, stated
        model, stated["colour" if last.lower() in COLOURS else "scale"] = rest, last.lower()
