"""The tutor: SigLIP, which gives the meter a second opinion on edited faces, from captions alone.

It sees the whole head, and has learnt nothing from the meter's photographs.
"""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from scipy.special import softmax
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import normalize
from torch import Tensor, nn

from explorer.groups import RACES
from explorer.readings import COVERINGS
from training.features import Features

BACKBONE = "google/siglip-base-patch16-224"
# Half the work of its own 224 px. At 112 px it no longer tells ages apart.
SIDE = 160
# SigLIP's own temperature.
LOGIT_SCALE = 117
AGES = (*range(1, 19), 20, 22, 25, 30, 35, 40, 45, 50, 60, 70, 80)
ADULTS, CHILDREN = ("man", "woman"), ("boy", "girl")
RACE_WORDS = {
    "asian": ("East Asian", "Chinese"),
    "black": ("Black", "African"),
    "indian": ("Indian", "South Asian"),
    "latino_hispanic": ("Latino", "Mexican"),
    "middle_eastern": ("Middle Eastern", "Arab"),
    "white": ("White", "European"),
}
COVERING_WORDS = {
    "glasses": ("wearing glasses", "wearing sunglasses"),
    "hat": ("wearing a hat", "wearing a hood", "wearing a cap"),
    "hand": ("with a hand on their chin", "with their fingers in their mouth", "resting their head on their hands"),
}


class Backbone(nn.Module):
    def __init__(self) -> None:
        from transformers import SiglipVisionModel

        super().__init__()
        self.siglip = SiglipVisionModel.from_pretrained(BACKBONE, use_safetensors=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.siglip(x, interpolate_pos_encoding=True).pooler_output


def whole_picture(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


@torch.no_grad()
def opinions(work: Path, faces: pd.DataFrame) -> pd.DataFrame:
    """Root age, and the evidence for each race and covering, in logits above the typical face's."""
    from transformers import AutoTokenizer, SiglipTextModel

    seen = normalize(Features(Backbone(), whole_picture).of_table(faces, work / "tutor" / "edited"))
    tokenizer = AutoTokenizer.from_pretrained(BACKBONE)
    reader = SiglipTextModel.from_pretrained(BACKBONE, use_safetensors=True)

    def fit(captions: list[str]) -> np.ndarray:
        tokens = tokenizer(captions, padding="max_length", max_length=64, return_tensors="pt")
        return LOGIT_SCALE * seen @ normalize(reader(**tokens).pooler_output.numpy()).T

    def portraits(endings: tuple[str, ...]) -> np.ndarray:
        people = ("man", "woman", "child", "baby")
        return fit([f"a portrait photo of a {who} {ending}".strip() for ending in endings for who in people]).mean(1)

    ages = fit([f"a photo of a {age} year old {who}" for age in AGES for who in (CHILDREN if age < 18 else ADULTS)])
    evidence, plain = pd.DataFrame(index=faces.index), portraits(("",))
    for race in RACES:
        captions = [f"a photo of a {word} {who}" for word in RACE_WORDS[race] for who in ADULTS + CHILDREN]
        evidence[race] = fit(captions).mean(1)
    evidence = evidence.sub(evidence.mean(axis=1), axis=0)
    for covering in COVERINGS:
        evidence[covering] = portraits(COVERING_WORDS[covering]) - plain
    # SigLIP takes any hood for a headscarf, and so for a sign of race.
    coverings, races = evidence[list(COVERINGS)], evidence[list(RACES)]
    evidence[list(RACES)] = races - LinearRegression().fit(coverings, races).predict(coverings)
    return (evidence - evidence.median()).assign(root_age=softmax(ages, axis=1) @ np.repeat(np.sqrt(AGES), 2))
