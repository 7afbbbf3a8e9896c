"""All that is learnt about one generator's latents, and the folder that stores it."""

import dataclasses
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from explorer.core.errors import ExplorerError
from explorer.core.files import read_versioned_json, write_file, write_versioned_json
from explorer.editing.boundaries import Boundary
from explorer.editing.distinctiveness import Distinctiveness
from explorer.editing.growth import GrowthAxis
from explorer.editing.population import Population
from explorer.editing.shallow_network import ShallowNetwork
from explorer.models.analysis.attributes import CHANNELS

FORMAT = 2
CARD, ARRAYS = "boundaries.json", "arrays.safetensors"
# As the format names them.
REGRESSOR, TYPICAL = "probe", "typical_readings"
CALIBRATED: dict[str, Any] = {
    "spreading": ShallowNetwork,
    "distinctiveness": Distinctiveness,
    "embedding_regressor": ShallowNetwork,
}
TRUNCATION = 0.75


@dataclass(frozen=True)
class LatentSpace:
    """Boundaries of format 1 lack the parts that may be None."""

    generator: str
    generator_sha256: str
    boundaries: dict[str, Boundary]
    population: Population
    regressor: ShallowNetwork
    """Predicts the attributes."""
    growth: GrowthAxis
    typical_attributes: np.ndarray
    """[races, channels]: the mean attributes of faces that clearly belong to each race."""
    training: dict[str, Any]
    spreading: ShallowNetwork | None = None
    """Truncation cleans a picture, but makes everyone alike. This gives the move that parts a face from strangers."""
    distinctiveness: Distinctiveness | None = None
    noise_shifts: np.ndarray | None = None
    """[cells, noise size]: where each cell's own seeds are drawn."""
    embedding_regressor: ShallowNetwork | None = None
    """Predicts the built-in recogniser's embedding."""
    scene_slopes: np.ndarray | None = None
    """[components, latent]: of what surrounds the face."""

    def people(self, latents: np.ndarray, truncation: float = TRUNCATION) -> np.ndarray:
        """Truncates and spreads the latents."""
        return self.population.truncate(latents, truncation) + (self.spreading(latents) if self.spreading else 0)

    def save(self, folder: Path) -> None:
        arrays = {f"normal.{name}": boundary.normal for name, boundary in self.boundaries.items()}
        arrays[TYPICAL] = self.typical_attributes
        arrays |= {name: part for name in ("noise_shifts", "scene_slopes") if (part := getattr(self, name)) is not None}
        parts: dict[str, Any] = {"population": self.population, REGRESSOR: self.regressor, "growth": self.growth}
        parts |= {name: part for name in CALIBRATED if (part := getattr(self, name))}
        for part, fitted in parts.items():
            arrays |= {f"{part}.{name}": value for name, value in dataclasses.asdict(fitted).items()}
        content = safetensors.save({name: np.ascontiguousarray(value) for name, value in arrays.items()})
        write_file(folder / ARRAYS, content)
        card = {
            "generator": self.generator,
            "generator_sha256": self.generator_sha256,
            "arrays_sha256": hashlib.sha256(content).hexdigest(),
            "boundaries": {
                name: {"accuracy": boundary.accuracy, "offset": boundary.offset, "slope": boundary.slope}
                for name, boundary in self.boundaries.items()
            },
            "training": self.training,
        }
        write_versioned_json(folder / CARD, card, FORMAT)


def check_generator(folder: Path, generator: str, generator_sha256: str) -> dict[str, Any]:
    """Returns the folder's card."""
    card = read_versioned_json(folder / CARD, FORMAT)
    if card["generator_sha256"] != generator_sha256:
        raise ExplorerError(
            f"The boundaries in {folder} were trained for {card['generator']} "
            f"({card['generator_sha256'][:12]}), not for {generator} ({generator_sha256[:12]})."
        )
    return card


def load_space(folder: Path, generator: str, generator_sha256: str) -> LatentSpace:
    card = check_generator(folder, generator, generator_sha256)
    content = (folder / ARRAYS).read_bytes()
    if hashlib.sha256(content).hexdigest() != card["arrays_sha256"]:
        raise ExplorerError(f"{folder / ARRAYS} is damaged: its checksum is not the one in {CARD}.")
    arrays = safetensors.load(content)

    # Format 1 knew no adult traits. With no slope, the solver leaves them alone.
    lacking = len(CHANNELS) - arrays[TYPICAL].shape[1]
    arrays[TYPICAL] = np.pad(arrays[TYPICAL], ((0, 0), (0, lacking)))
    for name in (f"{REGRESSOR}.{part}" for part in ("linear", "output", "bias")):
        arrays[name] = np.concatenate([arrays[name], np.zeros((lacking, *arrays[name].shape[1:]), np.float32)])

    def fields(part: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(f"{part}."): value for name, value in arrays.items() if name.startswith(f"{part}.")}

    return LatentSpace(
        generator,
        generator_sha256,
        {name: Boundary(normal, **card["boundaries"][name]) for name, normal in sorted(fields("normal").items())},
        Population(**fields("population")),
        ShallowNetwork(**fields(REGRESSOR)),
        GrowthAxis(**fields("growth")),
        arrays[TYPICAL],
        card["training"],
        noise_shifts=arrays.get("noise_shifts"),
        scene_slopes=arrays.get("scene_slopes"),
        **{name: kind(**fields(name)) for name, kind in CALIBRATED.items() if fields(name)},
    )
