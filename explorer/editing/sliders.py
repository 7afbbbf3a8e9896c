"""A boundary of the user's own, its file, and InterFaceGAN's."""

import re
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.files import (
    check_portable,
    check_replaceable,
    check_size,
    read_versioned_json,
    user_path,
    write_file,
    write_versioned_json,
)
from explorer.editing.space import LatentSpace

FORMAT = 1
LARGEST_FILE = 1_000_000
FURTHEST = 3
NPY_HEADER_BYTES = 320
NAME = r"[a-z][a-z0-9_]{0,29}"


def check_name(name: str) -> None:
    check_portable(name)
    if not re.fullmatch(NAME, name):
        raise ExplorerError(
            f"A slider cannot be called {name!r}. "
            "Use up to 30 lower-case letters, digits and underscores, a letter first."
        )


class Slider(BaseModel):
    """`normal` is the boundary's, of unit length. An amount of 1 adds `step` to a latent."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str = Field(pattern=f"^{NAME}$")
    generator: str
    generator_sha256: str
    normal: tuple[float, ...] = Field(repr=False)
    step: tuple[float, ...] = Field(repr=False)
    examples: int = 0
    accuracy: float | None = None
    """On examples that the fit did not see, with both kinds weighing the same."""

    @model_validator(mode="after")
    def _whole(self) -> "Slider":
        if len(self.normal) != len(self.step) or not any(self.normal):
            raise ValueError("its normal is empty, or not as long as its step")
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Slider) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash((self.name, self.step))

    def __repr__(self) -> str:
        return f"Slider({self.name}, {hash(self.normal + self.step):x})"

    @cached_property
    def vectors(self) -> np.ndarray:
        """The normal and the step."""
        return np.array([self.normal, self.step], np.float32)

    def check_fits(self, space: LatentSpace) -> None:
        if self.generator_sha256 != space.generator_sha256 or len(self.normal) != len(space.population.mean):
            raise ExplorerError(
                f"The slider {self.name} was made for {self.generator} ({self.generator_sha256[:12]}), "
                f"not for {space.generator} ({space.generator_sha256[:12]})."
            )

    @explained_os_errors()
    def save(self, path: str | Path) -> None:
        """It may replace a slider's file, and no other."""
        check_replaceable(path := user_path(path), _is_slider)
        write_versioned_json(path, self.model_dump(), FORMAT)


def slider_for(space: LatentSpace, name: str, normal: np.ndarray, step: np.ndarray, **figures: float) -> Slider:
    check_name(name)
    vectors = {"normal": normal / np.linalg.norm(normal), "step": step}
    fields = {key: vector.astype(float).round(7).tolist() for key, vector in vectors.items()} | figures
    return Slider(name=name, generator=space.generator, generator_sha256=space.generator_sha256, **fields)  # type: ignore[arg-type]


@explained_os_errors()
def load_slider(path: str | Path) -> Slider:
    path = user_path(path)
    if path.suffix.lower() == ".npy":
        raise ExplorerError(
            f"{path} does not say which generator it is for. Import it with face-explorer slider first."
        )
    check_size(path, path.stat().st_size, LARGEST_FILE)
    try:
        return Slider(**read_versioned_json(path, FORMAT))
    except ValidationError as error:
        problem = error.errors()[0]
        raise ExplorerError(f"{path} is not a slider: {'.'.join(map(str, problem['loc']))} {problem['msg']}.") from None


def _is_slider(path: Path) -> bool:
    try:
        return bool(load_slider(path))
    except ExplorerError:
        return False


def import_npy(space: LatentSpace, name: str, path: Path) -> Slider:
    """An amount is then InterFaceGAN's own: the distance along the unit normal."""
    check_size(path, path.stat().st_size, LARGEST_FILE)
    try:
        normal = np.lib.format.open_memmap(path, "r").astype(float, casting="safe").squeeze()
    except (ValueError, TypeError, EOFError) as error:
        raise ExplorerError(f"{path} is damaged, or is not a NumPy array of numbers.") from error
    size = len(space.population.mean)
    if normal.shape != (size,) or not 0 < np.linalg.norm(normal) < np.inf:
        raise ExplorerError(f"{path} should hold one direction of {size} numbers, and has the shape {normal.shape}.")
    return slider_for(space, name, normal, normal / np.linalg.norm(normal))


def export_npy(direction: np.ndarray, path: Path) -> None:
    """The format has no room for a note, so these files are known by their header: it is padded more than NumPy's."""
    unit = (direction / np.linalg.norm(direction)).astype("<f4")[None]
    text = repr({"descr": "<f4", "fortran_order": False, "shape": unit.shape}).ljust(NPY_HEADER_BYTES - 11) + "\n"
    header = np.lib.format.magic(1, 0) + len(text).to_bytes(2, "little") + text.encode()
    content = header + unit.tobytes()
    check_replaceable(path, lambda old: old.stat().st_size == len(content) and old.read_bytes().startswith(header))
    write_file(path, content)
