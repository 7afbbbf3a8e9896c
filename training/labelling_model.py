"""The labelling model: SigLIP, which labels edited faces for the attribute estimator and the occlusion detector."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.preprocessing import normalize
from torch import Tensor, nn

from explorer.core.pictures import resized
from training.features import Features
from training.photograph_heads import even_photographs, fit_heads, window

BACKBONE = "google/siglip-base-patch16-224"
# Half the work of its own 224 px. At 112 px it no longer tells ages apart.
SIDE = 160
LAYERS, WIDTH = (6, 9, 12), 768
# SigLIP's own temperature.
LOGIT_SCALE = 117
OCCLUSION_WORDS = {
    "glasses": ("wearing glasses", "wearing sunglasses"),
    "hat": ("wearing a hat", "wearing a hood", "wearing a cap"),
    "hand": ("with a hand on their chin", "with their fingers in their mouth", "resting their head on their hands"),
    "fringe": ("with hair occlusion their eyes", "with long bangs over their face"),
    "bystander": ("next to another person", "being held by someone", "hugging someone"),
}
TRAIT_WORDS = {
    "facial_hair": ("with a beard", "with a moustache", "with stubble"),
    "make_up": ("wearing heavy make-up", "wearing lipstick", "wearing eyeliner and eye shadow"),
    "grey_hair": ("with grey hair", "with white hair"),
    "baldness": ("with a bald head", "with a receding hairline"),
}


class Backbone(nn.Module):
    """The embedding that captions are compared with, and then the mean token of some layers."""

    def __init__(self) -> None:
        from transformers import SiglipVisionModel

        super().__init__()
        self.siglip = SiglipVisionModel.from_pretrained(BACKBONE, use_safetensors=True)

    def forward(self, x: Tensor) -> Tensor:
        found = self.siglip(x, interpolate_pos_encoding=True, output_hidden_states=True)
        tokens = [nn.functional.layer_norm(found.hidden_states[layer], [WIDTH]).mean(1) for layer in LAYERS]
        return torch.cat([found.pooler_output, *tokens], 1)


def whole_picture(image: np.ndarray, landmarks: np.ndarray, side: int) -> np.ndarray:
    return resized(image, side)


def demographics(work: Path, faces: pd.DataFrame) -> np.ndarray:
    """Root age, male and the races, by heads fitted to the photographs: the mean of what they make
    of the face alone and of the whole head."""
    features, folder = Features(Backbone(), SIDE), work / "labelling-model"
    photographs = even_photographs(work)
    # Children matter most, and the labelling model is slow, so a third of the adults are left out.
    photographs = photographs[(photographs["youngest"] < 20) | (np.arange(len(photographs)) % 3 > 0)]
    heads = fit_heads(features.of_table(photographs, window, folder / "photographs"), photographs)
    views = (features.of_table(faces, view, folder / view.__name__) for view in (window, whole_picture))
    return np.mean([heads(torch.from_numpy(seen)).numpy() for seen in views], axis=0)


@torch.no_grad()
def caption_evidence(seen: np.ndarray, words: Iterable[tuple[str, ...]]) -> np.ndarray:
    """From the backbone's features, a column for each set of captions' endings, in logits above the typical face's."""
    from transformers import AutoTokenizer, SiglipTextModel

    tokenizer = AutoTokenizer.from_pretrained(BACKBONE)
    reader = SiglipTextModel.from_pretrained(BACKBONE, use_safetensors=True)

    def fit(endings: tuple[str, ...]) -> np.ndarray:
        people = ("man", "woman", "child", "baby")
        captions = [f"a portrait photo of a {who} {ending}".strip() for ending in endings for who in people]
        tokens = tokenizer(captions, padding="max_length", max_length=64, return_tensors="pt")
        return LOGIT_SCALE * normalize(seen[:, :WIDTH]) @ normalize(reader(**tokens).pooler_output.numpy()).mean(0)

    evidence = np.column_stack(list(map(fit, words))) - fit(("",))[:, None]
    return evidence - np.median(evidence, axis=0)


def evidence(seen: np.ndarray) -> pd.DataFrame:
    """A column for each occlusion and adult trait."""
    words = OCCLUSION_WORDS | TRAIT_WORDS
    return pd.DataFrame(caption_evidence(seen, words.values()), columns=list(words))


def whole_picture_evidence(work: Path, faces: pd.DataFrame) -> pd.DataFrame:
    seen = Features(Backbone(), SIDE).of_table(faces, whole_picture, work / "labelling-model" / whole_picture.__name__)
    return evidence(seen)
