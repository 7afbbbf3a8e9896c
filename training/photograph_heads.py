"""Fits heads for age, gender and race on a frozen backbone's features of the photographs."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

from explorer.models.analysis.alignment import TEMPLATE, similarity_transform, warp
from explorer.models.analysis.attributes import RACE, ROOT_AGE
from training.labels import age_bands_of, demographic_losses, targets_of

# Brows to chin, in the aligned crop. FairFace and UTKFace show no more than this, so heads fitted
# to a wider view misread a face whose hair and background they can see.
WINDOW_CORNER, WINDOW_SIZE = (16, 32), 80
# Chosen on held-out training photographs.
HIDDEN, EPOCHS, WEIGHT_DECAY = 256, 12, 5.0
FAIRFACE_A_RACE = {(0, 19): 650, (20, 100): 1250}
UTKFACE_A_RACE = {(1, 3): 150, (4, 7): 200, (8, 12): 250, (13, 17): 250, (18, 24): 120, (25, 40): 120, (41, 100): 120}


def window(image: np.ndarray, landmarks: np.ndarray, side: int) -> np.ndarray:
    return warp(image, similarity_transform(landmarks, (TEMPLATE - WINDOW_CORNER) * side / WINDOW_SIZE), side)


def even_photographs(work: Path) -> pd.DataFrame:
    """Even across races and ages, as far as the sets allow."""
    faces = pd.read_parquet(work / "faces-photographs.parquet").sample(frac=1, random_state=0)
    return pd.concat(
        faces[(faces["source"] == source) & faces["youngest"].between(*ages)].groupby("race", dropna=False).head(count)
        for source, counts in (("fairface", FAIRFACE_A_RACE), ("utkface", UTKFACE_A_RACE))
        for ages, count in counts.items()
    )


def fit_heads(features: np.ndarray, faces: pd.DataFrame) -> nn.Module:
    """From features to the attribute estimator's first channels: root age, male and the races."""
    x, wanted, bands = map(torch.from_numpy, (features, targets_of(faces), age_bands_of(faces)))
    torch.manual_seed(0)
    last = nn.Linear(HIDDEN, RACE.stop)
    last.bias.data[ROOT_AGE] = bands.mean()
    heads = nn.Sequential(
        nn.BatchNorm1d(x.shape[1], affine=False), nn.Dropout(0.2), nn.Linear(x.shape[1], HIDDEN), nn.GELU(), last
    )
    batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(len(x)).tensor_split(len(x) // 256)]
    optimizer = torch.optim.AdamW([{"params": heads[2].parameters()}], weight_decay=WEIGHT_DECAY)
    optimizer.add_param_group({"params": last.parameters(), "weight_decay": 0})
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.001, len(batches), pct_start=0.1)
    for rows in batches:
        optimizer.zero_grad()
        torch.stack(list(demographic_losses(heads(x[rows]), wanted[rows], bands[rows]).values())).sum().backward()
        optimizer.step()
        schedule.step()
    return heads.eval().requires_grad_(False)
