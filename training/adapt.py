"""Trains the shipped meter further, on edited faces that the tutor has labelled.

Trained on photographs alone, the meter misreads generated children, and the solver finds its mistakes.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer
from scipy.stats import zscore

from explorer.groups import RACES
from explorer.models import store
from explorer.models.alignment import align
from explorer.models.meter import Meter
from explorer.models.runtime import parallel_map
from explorer.readings import CHANNELS, COVERINGS
from training import tutor
from training.faces import landmarks_of, read_rgb
from training.meter import BATCH, MeterNetwork, fit, visit_order
from training.networks import ArcFaceMini, exported_weights

# The tutor's share of a label. It takes most adults for younger than they look.
AGE_SHARE = ((17, 27), (0.65, 0.15))
RACE_SHARE = 0.4
# Both take generated children for older than they look, and than the tutor does at its full 224 px.
READ_AGES, APPARENT_AGES = (0, 1.2, 4, 8, 11.7, 15, 17.8, 23, 30, 100), (0, 1, 3, 6, 9, 12, 15, 22, 30, 100)


def lessons(work: Path, faces: pd.DataFrame) -> pd.DataFrame:
    """Between the meter's reading and the tutor's, so that fooling one of them no longer pays."""
    meter, opinions = Meter(parallel=True), tutor.opinions(work, faces)
    crops = map(align, map(read_rgb, faces["path"]), landmarks_of(faces))
    read = pd.DataFrame(parallel_map(meter.read, crops), columns=list(CHANNELS))
    taught = read[["root_age", "male", *RACES, "light"]].join(opinions[list(COVERINGS)])
    share = np.interp(((read["root_age"] + opinions["root_age"]) / 2) ** 2, *AGE_SHARE)
    taught["root_age"] += share * (opinions["root_age"] - read["root_age"])
    taught["root_age"] = np.sqrt(np.interp(taught["root_age"] ** 2, READ_AGES, APPARENT_AGES))
    for race in RACES:
        # Captions give no odds for a race, only an order, so the tutor takes the meter's scale.
        rescaled = read[race].mean() + zscore(opinions[race]) * read[race].std()
        taught[race] += RACE_SHARE * (rescaled - read[race])
    return taught


def main(work: Path, steps: int = 1500) -> None:
    torch.manual_seed(0)
    photographs = pd.read_parquet(work / "faces-photographs.parquet")
    edited = pd.concat(map(pd.read_parquet, sorted((work / "edited").glob("*.parquet"))), ignore_index=True)
    faces = pd.concat([photographs, edited.join(lessons(work, edited).add_prefix("taught_"))], ignore_index=True)
    # A photograph and an edited face in turn, so that the meter keeps what it knew.
    half = steps * BATCH // 2
    order = np.column_stack(
        [visit_order(photographs, half), len(photographs) + visit_order(faces[len(photographs) :], half)]
    )
    model = MeterNetwork(ArcFaceMini())
    model.load_state_dict(exported_weights(store.shipped("assets") / "meter.onnx"))
    fit(model, faces, order.ravel(), 0.0007, work / "meter-adapted.pt")


if __name__ == "__main__":
    typer.run(main)
