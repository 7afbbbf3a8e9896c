"""What every generator offers: seeds to latents, and latents to pictures."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.pictures import resized
from explorer.models import runtime
from explorer.models.devices import choose_device
from explorer.models.generators.config import LARGEST_SEED, LARGEST_SIZE, SMALLEST_SIZE, USUAL_SIZE

INT8 = "int8"


class Generator(ABC):
    """`parallel` suits many calling threads; otherwise one call is quickest. The networks that measure its pictures
    share its `precision`."""

    name: str
    source: str
    """What loads it again."""
    sha256: str

    def __init__(
        self,
        mapping: Iterable[tuple[np.ndarray, np.ndarray]],
        parallel: bool,
        precision: str | None,
        exact: bool,
        device: str,
    ) -> None:
        """`mapping` has each layer's weight [out, in] and bias."""
        self.parallel, self.exact, self.device = parallel, exact, choose_device(device)
        quickest = "f32" if exact else runtime.quickest_precision()
        self.precision = quickest if precision in (None, INT8) else str(precision)
        self._mapping = [(weight.astype(np.float64), bias) for weight, bias in mapping]

    @abstractmethod
    def _paint(self, latents: np.ndarray, size: int) -> Iterable[np.ndarray]:
        """RGB bytes for each latent, at any size that suits `size`."""

    def noise(self, seeds: Iterable[int]) -> np.ndarray:
        """The mapping network's input z, drawn as in NVIDIA's StyleGAN code."""
        state = np.random.RandomState()
        noise = []
        for seed in seeds:
            if not 0 <= seed <= LARGEST_SEED:
                raise ExplorerError(f"A seed must be between 0 and {LARGEST_SEED}, not {seed}.")
            state.seed(seed)
            noise.append(state.randn(self._mapping[0][0].shape[1]))
        # Doubles, so that a seed's latent does not depend on what it is batched with.
        return np.reshape(noise, (-1, self._mapping[0][0].shape[1]))

    def latents(self, seeds: Iterable[int]) -> np.ndarray:
        """[N, latent size], untruncated."""
        return self.mapped(self.noise(seeds))

    def mapped(self, noise: np.ndarray) -> np.ndarray:
        x = noise / np.sqrt(np.mean(noise**2, axis=1, keepdims=True) + 1e-8)
        for weight, bias in self._mapping:
            x = x @ weight.T + bias
            x = np.maximum(x, 0.2 * x) * np.sqrt(2)
        return x.astype(np.float32)

    def render_many(self, latents: np.ndarray, size: int = USUAL_SIZE) -> list[np.ndarray]:
        """[size, size, 3] RGB bytes for each latent. A GPU takes them as a batch."""
        if not SMALLEST_SIZE <= size <= LARGEST_SIZE:
            raise ExplorerError(f"The size must be between {SMALLEST_SIZE} and {LARGEST_SIZE} pixels, not {size}.")
        return [resized(image, size) for image in self._paint(np.asarray(latents, np.float32), size)]

    def render(self, w: np.ndarray, size: int = USUAL_SIZE) -> np.ndarray:
        return self.render_many(w[None], size)[0]

    def draft(self, w: np.ndarray) -> np.ndarray:
        """A 256 px approximation of `render` for previews, which may be rougher and quicker. Never exported."""
        return self.render(w)
