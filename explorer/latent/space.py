"""All that is learnt about one generator's latents, and the folder that stores it."""

import dataclasses
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from explorer.errors import ExplorerError
from explorer.files import read_versioned_json, write_file, write_versioned_json
from explorer.latent.boundaries import Boundary
from explorer.latent.growth import GrowthAxis
from explorer.latent.population import Population
from explorer.latent.probe import Probe

FORMAT = 1
CARD, ARRAYS = "boundaries.json", "arrays.safetensors"


@dataclass(frozen=True)
class LatentSpace:
    generator: str
    generator_sha256: str
    boundaries: dict[str, Boundary]
    population: Population
    probe: Probe
    growth: GrowthAxis
    typical_readings: np.ndarray
    """[races, channels]: the mean reading of faces that clearly belong to each race."""
    training: dict[str, Any]

    def save(self, folder: Path) -> None:
        arrays = {f"normal.{name}": boundary.normal for name, boundary in self.boundaries.items()}
        arrays["typical_readings"] = self.typical_readings
        for part in ("population", "probe", "growth"):
            arrays |= {f"{part}.{name}": value for name, value in dataclasses.asdict(getattr(self, part)).items()}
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

    def fields(part: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(f"{part}."): value for name, value in arrays.items() if name.startswith(f"{part}.")}

    return LatentSpace(
        generator,
        generator_sha256,
        {name: Boundary(normal, **card["boundaries"][name]) for name, normal in sorted(fields("normal").items())},
        Population(**fields("population")),
        Probe(**fields("probe")),
        GrowthAxis(**fields("growth")),
        arrays["typical_readings"],
        card["training"],
    )
