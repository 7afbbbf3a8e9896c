"""Makes a glasses slider from 60 faces that SigLIP labels, as the app would offer them, and tries it on new seeds.

The grader is DINOv2 with a head fitted to other faces, so no model that labelled or steered grades the edit.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer
from PIL import Image
from sklearn.linear_model import LogisticRegression

from explorer import api
from explorer.core import pictures
from explorer.core.parallel import parallel_map
from explorer.editing.slider_training import MarkedSlider, SliderTrainer
from explorer.models.analysis.attributes import OCCLUSIONS
from measurements import grading_model
from training import labelling_model
from training.features import Features
from training.teachers import Teachers

ROUNDS, OFFERED = 5, 12
GRADERS_SEEDS, NEW_SEEDS = range(3_700_000_000, 3_700_000_400), range(3_800_000_000, 3_800_000_100)
AMOUNTS, SHOWN = (0, 0.5, 1, 1.5), 10


def main(teachers: Path, output: Path) -> None:
    """Writes `glasses.json` and a contact sheet into `output`."""
    editor = api.Editor(parallel=True)
    trainer, siglip, dino = (
        SliderTrainer(editor),
        Features(labelling_model.Backbone(), labelling_model.SIDE),
        Features(grading_model.Backbone(), grading_model.SIDE),
    )

    def drawn(latents: np.ndarray) -> list[np.ndarray]:
        return list(parallel_map(editor.generator.render, latents))

    def seen(features: Features, images: Sequence[np.ndarray]) -> np.ndarray:
        return features.of(((image, image) for image in images), labelling_model.whole_picture)

    others = drawn(trainer.latents(GRADERS_SEEDS))
    typical = seen(siglip, others)

    def labels(features: np.ndarray) -> np.ndarray:
        evidence = labelling_model.caption_evidence(
            np.vstack([features, typical]), [labelling_model.OCCLUSION_WORDS["glasses"]]
        )
        return evidence[: len(features), 0] > OCCLUSIONS["glasses"]

    grader = LogisticRegression(max_iter=1000).fit(seen(dino, others), labels(typical))
    with tempfile.TemporaryDirectory() as folder:
        marked = MarkedSlider(trainer, Path(folder), "glasses")
        for _ in range(ROUNDS):
            seeds = marked.offered(OFFERED)
            slider = marked.mark(
                dict(zip(seeds, labels(seen(siglip, drawn(trainer.latents(seeds)))).tolist(), strict=True))
            )
        assert slider
        print(f"{marked.marks().sum():.0f} of {slider.examples} examples had glasses")
    slider.save(output / "glasses.json")

    latents = trainer.latents(NEW_SEEDS)
    latents = latents[~grader.predict(seen(dino, drawn(latents)))]
    rows = [drawn(latents + amount * slider.vectors[1]) for amount in AMOUNTS]
    embeddings = [
        Teachers(teachers).embed(np.stack([editor.analyzer.measure(each).crop for each in row])) for row in rows
    ]
    for amount, row, embedded in zip(AMOUNTS, rows, embeddings, strict=True):
        share, alike = grader.predict(seen(dino, row)).mean(), np.vecdot(embedded, embeddings[0]).mean()
        print(
            f"At {amount}: {share:.0%} of {len(row)} new people wear glasses, at a cosine of {alike:.2f} to themselves"
        )
    Image.fromarray(pictures.contact_sheet([row[:SHOWN] for row in rows])).save(output / "glasses.png")


if __name__ == "__main__":
    typer.run(main)
