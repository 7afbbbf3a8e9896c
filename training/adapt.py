"""Trains the attribute estimator further, on edited faces that the labelling model has labelled.

Trained on photographs alone, the attribute estimator misreads generated children, and the solver finds its mistakes.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer

from explorer.core.groups import RACES
from explorer.core.parallel import parallel_map
from explorer.models import store
from explorer.models.analysis.alignment import align
from explorer.models.analysis.attribute_estimator import AttributeEstimator
from explorer.models.analysis.attributes import LEARNT_CHANNELS, RACE
from training import labelling_model
from training.attribute_estimator import BATCH, AttributeNetwork, fit, visit_order
from training.edited import load_edited
from training.faces import landmarks_of, read_rgb
from training.networks import Backbone, exported_weights

# The labelling model's share of a label.
SHARES = {"root_age": 0.6, "male": 0.3} | dict.fromkeys(RACES, 0.7)


def lessons(work: Path, faces: pd.DataFrame) -> pd.DataFrame:
    """Between the estimator's attributes and the labelling model's, so that fooling one of them no longer pays."""
    estimator, opinions = AttributeEstimator(parallel=True), labelling_model.demographics(work, faces)
    opinions[:, RACE] -= opinions[:, RACE].mean(1, keepdims=True)
    crops = map(align, map(read_rgb, faces["path"]), landmarks_of(faces))
    read = np.stack(list(parallel_map(estimator.read, crops)))[:, : len(LEARNT_CHANNELS)]
    read[:, : RACE.stop] += list(SHARES.values()) * (opinions - read[:, : RACE.stop])
    return pd.DataFrame(read, columns=list(LEARNT_CHANNELS))[[*SHARES, "light"]]


def main(work: Path, steps: int = 1500) -> None:
    torch.manual_seed(0)
    photographs = pd.read_parquet(work / "faces-photographs.parquet")
    edited = load_edited(work)
    faces = pd.concat([photographs, edited.join(lessons(work, edited).add_prefix("taught_"))], ignore_index=True)
    # A photograph and an edited face in turn, so that the attribute estimator keeps what it knew.
    half = steps * BATCH // 2
    order = np.column_stack(
        [visit_order(photographs, half), len(photographs) + visit_order(faces[len(photographs) :], half)]
    )
    model = AttributeNetwork(Backbone())
    model.load_state_dict(exported_weights(store.shipped("assets") / "attribute-estimator.onnx"))
    fit(model, faces, order.ravel(), 0.0007, work / "attribute-estimator-adapted.pt")


if __name__ == "__main__":
    typer.run(main)
