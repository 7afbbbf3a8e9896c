"""Seeds to latents, and latents to pictures."""

import hashlib
import platform
import threading
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from explorer.errors import ExplorerError
from explorer.files import sha256
from explorer.models import mobilestylegan_weights, runtime, store
from explorer.models.devices import CPU, TorchNetwork, choose_device
from explorer.models.mobilestylegan_weights import HEAD_SIZE

if TYPE_CHECKING:
    from explorer.models.mobilestylegan import Painter

DEFAULT_GENERATOR = "mobilestylegan"
LARGEST_SEED = 2**32 - 1
SMALLEST_SIZE, LARGEST_SIZE = 64, 1024
# How many of the generator's own blocks run before each slim head takes over.
HEAD_TRUNKS = {"fast": 5, "draft": 4}
INT8 = "int8"
EIGHT_BIT_RANGES = store.shipped("assets") / "eight-bit-ranges.safetensors"


def head_weights(name: str) -> Path:
    return store.shipped("assets") / f"{name}-head.safetensors"


def resized(image: np.ndarray, size: int) -> np.ndarray:
    if size == len(image):
        return image
    method = cv2.INTER_AREA if size < len(image) else cv2.INTER_CUBIC
    return cv2.resize(image, (size, size), interpolation=method)


def _painter(wheel: Path, head: str | None) -> "Painter":
    from explorer.models.mobilestylegan import Painter, load_head, load_synthesis

    return Painter(load_synthesis(wheel), load_head(HEAD_TRUNKS[head], head_weights(head)) if head else None)


def _convert(wheel: Path, head: str | None, is_rounded: bool, path: Path) -> None:
    import torch

    from explorer.models.eight_bit import round_to_eight_bits

    painter = _painter(wheel, head)
    if is_rounded:
        round_to_eight_bits(painter, EIGHT_BIT_RANGES)
    runtime.write_zipped_graph(runtime.convert(painter, torch.zeros(1, 512)), path)


class Generator:
    """MobileStyleGAN. `parallel` suits many calling threads; otherwise one call is quickest.

    With `exact`, every picture comes from the whole network in float32. A `precision` of "int8" applies to
    the fast path's largest layers, on x86 processors; all else then takes the quickest floats.
    """

    name = DEFAULT_GENERATOR
    sha256 = store.DOWNLOADS[DEFAULT_GENERATOR].sha256

    def __init__(
        self, parallel: bool = False, precision: str | None = None, exact: bool = False, device: str = "auto"
    ) -> None:
        self.parallel, self.exact, self.device = parallel, exact, choose_device(device)
        self._eight_bit = precision == INT8 and platform.machine().lower() in ("x86_64", "amd64")
        quickest = "f32" if exact else runtime.quickest_precision()
        self.precision = quickest if precision in (None, INT8) else str(precision)
        self.wheel = store.fetch(self.name)
        layers = mobilestylegan_weights.mapping_layers(self.wheel)
        self._mapping = [(weight.astype(np.float64), bias) for weight, bias in layers]
        self._networks: dict[str | None, runtime.Network | TorchNetwork] = {}
        self._loading = threading.Lock()

    def latents(self, seeds: Iterable[int]) -> np.ndarray:
        """[N, 512] untruncated latents; z is drawn as in NVIDIA's StyleGAN code."""
        state = np.random.RandomState()
        noise = []
        for seed in seeds:
            if not 0 <= seed <= LARGEST_SEED:
                raise ExplorerError(f"A seed must be between 0 and {LARGEST_SEED}, not {seed}.")
            state.seed(seed)
            noise.append(state.randn(512))
        # Doubles, so that a seed's latent does not depend on what it is batched with.
        x = np.reshape(noise, (-1, 512))
        x /= np.sqrt(np.mean(x**2, axis=1, keepdims=True) + 1e-8)
        for weight, bias in self._mapping:
            x = x @ weight.T + bias
            x = np.maximum(x, 0.2 * x) * np.sqrt(2)
        return x.astype(np.float32)

    def render_many(self, latents: np.ndarray, size: int = HEAD_SIZE) -> list[np.ndarray]:
        """[size, size, 3] RGB bytes for each latent. A GPU takes them as a batch."""
        if not SMALLEST_SIZE <= size <= LARGEST_SIZE:
            raise ExplorerError(f"The size must be between {SMALLEST_SIZE} and {LARGEST_SIZE} pixels, not {size}.")
        network = self._network(None if self.exact or size > HEAD_SIZE else "fast")
        latents = np.asarray(latents, np.float32)
        batches = latents[:, None] if isinstance(network, runtime.Network) else [latents]
        return [resized(image, size) for batch in batches for image in network(batch)]

    def render(self, w: np.ndarray, size: int = HEAD_SIZE) -> np.ndarray:
        return self.render_many(w[None], size)[0]

    def draft(self, w: np.ndarray) -> np.ndarray:
        """A rougher and quicker 256 px likeness of `render`, for previews. Never exported."""
        return self._network("draft")(w[None].astype(np.float32))[0]

    def _network(self, head: str | None) -> runtime.Network | TorchNetwork:
        with self._loading:
            if head not in self._networks:
                self._networks[head] = (
                    runtime.Network(self._graph(head), self.precision, self.parallel)
                    if self.device == CPU
                    else TorchNetwork(_painter(self.wheel, head), self.device)
                )
            return self._networks[head]

    def _graph(self, head: str | None) -> runtime.ov.Model:
        """The converted torch module. It is cached, so that later starts load no torch."""
        sources = [Path(__file__).with_name("mobilestylegan.py"), Path(mobilestylegan_weights.__file__)]
        sources += [head_weights(head)] if head else []
        if is_rounded := self._eight_bit and head == "fast":
            sources += [Path(__file__).with_name("eight_bit.py"), EIGHT_BIT_RANGES]
        recipe = " ".join([self.sha256, runtime.ov.__version__, *map(sha256, sources)])
        path = store.cache_folder() / "graphs" / f"{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.zip"
        try:
            return runtime.read_zipped_graph(path)
        except (FileNotFoundError, zipfile.BadZipFile):
            # In another process, which takes its 700 MB with it.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(_convert, self.wheel, head, is_rounded, path).result()
            return runtime.read_zipped_graph(path)
