"""Distils YuNet's landmarks into the small network that aligns faces offline."""

from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from torch import Tensor, nn
from torch.nn import functional

from explorer.models import store
from explorer.models.analysis.alignment import similarity_transform, transform_points
from explorer.models.analysis.landmark_detector import OFFSET_UNIT, VIEW_SIZE, VIEW_TEMPLATE
from training.faces import MIRRORED_ORDER, landmarks_of, load_faces, read_rgb
from training.loop import train
from training.networks import activation, as_batch, conv, export

PICTURES_A_STEP = 16
# The largest turn in radians, log scale and shift in view pixels, for a rough and a close view.
ROUGH, CLOSE = (0.5, 0.55, 15), (0.12, 0.12, 3)


def network() -> nn.Module:
    plan = [(3, 16, 2), (16, 32, 2), (32, 32, 1), (32, 64, 2), (64, 64, 1), (64, 96, 2)]
    layers = [part for inputs, outputs, stride in plan for part in (conv(inputs, outputs, 3, stride), activation())]
    return nn.Sequential(*layers, nn.Conv2d(96, 96, 4), activation(), nn.Flatten(), nn.Linear(96, 11))


def scenery(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A view with no face in it: a fragment of a picture, or smooth or sharp noise."""
    if rng.random() < 0.25:
        cells = rng.integers(1, 40)
        patch = rng.normal(rng.uniform(0, 255, 3), rng.uniform(0, 70), (cells, cells, 3)).clip(0, 255).astype(np.uint8)
    else:
        height, width = rng.integers(8, len(image) // 3, 2)
        top, left = rng.integers(len(image) - height), rng.integers(len(image) - width)
        patch = np.ascontiguousarray(np.rot90(image[top : top + height, left : left + width], int(rng.integers(4))))
    return cv2.resize(patch, (VIEW_SIZE, VIEW_SIZE))


def view(
    image: np.ndarray,
    landmarks: np.ndarray,
    limits: tuple[float, float, float],
    behind: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """A face framed with some error over a background, and its landmarks' offsets from the template."""
    turn, scale, *shift = rng.uniform(-1, 1, 4) * [*limits, limits[2]]
    centre = VIEW_TEMPLATE.mean(0)
    moved = ((VIEW_TEMPLATE - centre) @ [1, 1j]) * np.exp(scale + 1j * turn)
    matrix = similarity_transform(landmarks, np.column_stack([moved.real, moved.imag]) + centre + shift)
    border = int(rng.choice([cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_TRANSPARENT]))
    picture = cv2.warpAffine(image, matrix, (VIEW_SIZE, VIEW_SIZE), behind.copy(), borderMode=border)
    picture = cv2.addWeighted(picture, rng.uniform(0.7, 1.25), picture, 0, rng.uniform(-20, 20))
    return picture, (transform_points(matrix, landmarks) - VIEW_TEMPLATE).ravel() / OFFSET_UNIT


def main(work: Path, steps: int = 6000) -> None:
    torch.manual_seed(0)
    faces = load_faces(work)
    paths, all_landmarks = faces["path"].to_numpy(), landmarks_of(faces)
    chances = np.where(faces["source"] == "generated", 3.0, 1.0)
    cumulative = np.cumsum(chances / chances.sum())
    model = network().to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def losses(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        close, rough, empty = [], [], []
        for row in np.searchsorted(cumulative, rng.random(PICTURES_A_STEP)):
            image, landmarks = cv2.pyrDown(read_rgb(paths[row])), all_landmarks[row] / 2
            if rng.random() < 0.5:
                image = cv2.flip(image, 1)
                landmarks = (landmarks * [-1, 1] + [len(image) - 1, 0])[MIRRORED_ORDER]
            behind = scenery(image, rng)
            close.append(view(image, landmarks, CLOSE, behind, rng))
            rough.append(view(image, landmarks, ROUGH, behind, rng))
            # A face that is upside down, or mostly outside the view, is not framed.
            misframed = landmarks + rng.choice([-1, 1], 2) * rng.uniform(0.8, 1.6, 2) * np.ptp(landmarks[:, 1])
            wrong = [
                view(cv2.flip(image, 0), landmarks, ROUGH, behind, rng),
                view(image, misframed, CLOSE, behind, rng),
            ]
            empty.append([behind, behind, wrong[0][0], wrong[1][0]][rng.integers(4)])
        pictures, offsets = zip(*close, *rough, strict=True)
        found_close, found_rough, found_empty = model(as_batch([*pictures, *empty])).chunk(3)
        wanted_close, wanted_rough = torch.from_numpy(np.stack(offsets)).chunk(2)
        return {
            "close": 2 * (found_close[:, :10] - wanted_close).abs().mean(),
            "rough": (found_rough[:, :10] - wanted_rough).abs().mean(),
            "framed": 0.3 * (functional.softplus(-found_close[:, 10]) + functional.softplus(found_empty[:, 10])).mean(),
        }

    train(model, losses, steps, 0.002, work / "locator.pt")
    export(model, VIEW_SIZE, ["offsets_and_logit"], store.shipped("assets") / "landmark-detector.onnx")


if __name__ == "__main__":
    typer.run(main)
