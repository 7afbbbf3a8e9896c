"""From the encoder's code for a portrait to one generator's latent."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors import numpy as safetensors

from explorer.core.errors import ExplorerError
from explorer.core.files import write_file

READOUT = "readout.safetensors"


class Readout(NamedTuple):
    weight: np.ndarray
    bias: np.ndarray

    def __call__(self, code: np.ndarray) -> np.ndarray:
        return code @ self.weight.T + self.bias

    def save(self, folder: Path, models: str) -> None:
        """`models` names the generator and the encoder that it joins."""
        arrays = {name: np.ascontiguousarray(values, np.float16) for name, values in self._asdict().items()}
        write_file(folder / READOUT, safetensors.save(arrays, {"models": models}))


def fit_readout(codes: np.ndarray, latents: np.ndarray) -> Readout:
    from sklearn.linear_model import RidgeCV

    ridge = RidgeCV(np.geomspace(0.3, 300, 7)).fit(codes, latents)
    return Readout(ridge.coef_.astype(np.float32), ridge.intercept_.astype(np.float32))


def load_readout(folder: Path, models: str) -> Readout:
    try:
        with safe_open(folder / READOUT, "np") as file:
            if file.metadata() == {"models": models}:
                return Readout(*(file.get_tensor(name).astype(np.float32) for name in Readout._fields))
    except (FileNotFoundError, SafetensorError):
        pass
    raise ExplorerError(f"The boundaries in {folder} cannot read photographs. Run train-boundaries again to add that.")
