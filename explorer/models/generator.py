"""Seeds to latents, and latents to pictures."""

import hashlib
import zipfile
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from explorer.errors import ExplorerError
from explorer.files import sha256
from explorer.models import mobilestylegan_weights, runtime, store

DEFAULT_GENERATOR = "mobilestylegan"
LARGEST_SEED = 2**32 - 1
SMALLEST_SIZE, LARGEST_SIZE = 64, 1024
DRAFT_WEIGHTS = "draft-head.safetensors"


def resized(image: np.ndarray, size: int) -> np.ndarray:
    if size == len(image):
        return image
    method = cv2.INTER_AREA if size < len(image) else cv2.INTER_CUBIC
    return cv2.resize(image, (size, size), interpolation=method)


class Generator:
    """MobileStyleGAN. `parallel` suits many calling threads; otherwise one call is quickest."""

    name = DEFAULT_GENERATOR
    sha256 = store.DOWNLOADS[DEFAULT_GENERATOR].sha256

    def __init__(self, parallel: bool = False, precision: str | None = None) -> None:
        self.parallel = parallel
        self.precision = precision or ("bf16" if runtime.has_bf16() else "f32")
        self.wheel = store.fetch(self.name)
        self._mapping = mobilestylegan_weights.mapping_layers(self.wheel)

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

    def render(self, w: np.ndarray, size: int = 256) -> np.ndarray:
        """[size, size, 3] RGB bytes from the whole network."""
        if not SMALLEST_SIZE <= size <= LARGEST_SIZE:
            raise ExplorerError(f"The size must be between {SMALLEST_SIZE} and {LARGEST_SIZE} pixels, not {size}.")
        return resized(self._exact(w[None].astype(np.float32))[0], size)

    def draft(self, w: np.ndarray) -> np.ndarray:
        """A quick 256 px likeness of `render`, for previews and measuring. Never exported."""
        return self._draft(w[None].astype(np.float32))[0]

    @cached_property
    def _exact(self) -> runtime.Network:
        return runtime.Network(self._graph(None), self.precision, self.parallel)

    @cached_property
    def _draft(self) -> runtime.Network:
        graph = self._graph(store.shipped("assets") / DRAFT_WEIGHTS)
        return runtime.Network(graph, self.precision, self.parallel)

    def _graph(self, draft_weights: Path | None) -> runtime.ov.Model:
        """The converted torch module. It is cached, so that later starts load no torch."""
        sources = [Path(__file__).with_name("mobilestylegan.py"), Path(mobilestylegan_weights.__file__)]
        sources += [draft_weights] if draft_weights else []
        recipe = " ".join([self.sha256, runtime.ov.__version__, *map(sha256, sources)])
        path = store.cache_folder() / "graphs" / f"{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.zip"
        try:
            return runtime.read_zipped_graph(path)
        except (FileNotFoundError, zipfile.BadZipFile):
            import torch

            from explorer.models.mobilestylegan import Painter, load_draft_head, load_synthesis

            synthesis = load_synthesis(self.wheel)
            head = load_draft_head(synthesis, draft_weights) if draft_weights else None
            graph = runtime.convert(Painter(synthesis, head), torch.zeros(1, 512))
            runtime.write_zipped_graph(graph, path)
            return graph
