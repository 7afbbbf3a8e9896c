"""MobileStyleGAN's synthesis network (Belousov, 2021) as a torch module."""

from pathlib import Path
from typing import cast

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from explorer.models.generators.mobilestylegan_weights import HEAD_SIZE, synthesis_state

LATENT_SIZE = 512
BLOCK_CHANNELS = (512, 512, 512, 512, 256, 128, 64)
SLOPE = 0.2
HAAR_GROUP = 64
HEAD_WIDTH = 32


class Modulation(nn.Linear):
    """Scales each channel by an affine function of w."""

    def __init__(self, channels: int) -> None:
        super().__init__(LATENT_SIZE, channels)

    def scales(self, w: Tensor) -> Tensor:
        return super().forward(w)[:, :, None, None]

    def forward(self, x: Tensor, w: Tensor) -> Tensor:  # type: ignore[override]
        return x * self.scales(w)


class InverseHaar(nn.Module):
    """[N, 4C, H, W] to [N, C, 2H, 2W], where channel c's wavelet bands are 4c to 4c + 3.

    It runs as a grouped convolution: one dense group wastes arithmetic, and a group for each
    channel is too narrow for vector instructions.
    """

    kernel: Tensor

    def __init__(self, bands: int) -> None:
        super().__init__()
        taps = 0.5 * torch.tensor([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
        self.groups = max(bands // HAAR_GROUP, 1)
        group = torch.block_diag(*[taps] * (bands // self.groups // 4))
        kernel = group.repeat(self.groups, 1).reshape(bands, -1, 2, 2)
        self.register_buffer("kernel", kernel, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return functional.conv_transpose2d(x, self.kernel, stride=2, groups=self.groups)


class StyledConv(nn.Module):
    """Modulation, a 3×3 convolution (separable unless `dense`), fixed noise and leaky ReLU."""

    noise: Tensor

    def __init__(self, inputs: int, outputs: int, size: int, dense: bool = False) -> None:
        super().__init__()
        self.modulation = Modulation(inputs)
        self.depthwise = nn.Identity() if dense else nn.Conv2d(inputs, inputs, 3, 1, 1, groups=inputs, bias=False)
        self.mix = nn.Conv2d(inputs, outputs, 3 if dense else 1, padding=int(dense))
        self.register_buffer("noise", torch.zeros(1, 1, size, size))
        self.is_large = size >= HEAD_SIZE

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        return self.convolve(self.modulation(x, w), w)

    def convolve(self, modulated: Tensor, w: Tensor) -> Tensor:
        x = self.mix(self.depthwise(modulated))
        # OpenVINO would store a constant noise once for each channel, which is 200 MB at the largest sizes.
        noise = self.noise + 0 * w[:, :1, None, None] if self.is_large else self.noise
        return functional.leaky_relu(x + noise, SLOPE)


class Block(nn.Module):
    """Doubles the side of the feature map, to `size`."""

    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__()
        self.modulation = Modulation(inputs)
        self.upsample = InverseHaar(inputs)
        self.conv1 = StyledConv(inputs // 4, outputs, size)
        self.conv2 = StyledConv(outputs, outputs, size)

    def enlarge(self, x: Tensor, w: Tensor) -> Tensor:
        """What the first convolution reads. Its modulation joins the block's, which saves a pass."""
        return self.upsample(x * (self.modulation.scales(w) * self.conv1.modulation.scales(w).repeat_interleave(4, 1)))

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        return self.conv2(self.conv1.convolve(self.enlarge(x, w), w), w)


class ToImage(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.modulation = Modulation(inputs)
        self.mix = nn.Conv2d(inputs, 12, 1)
        self.upsample = InverseHaar(12)

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        return self.upsample(self.mix(self.modulation(x, w)))


class Synthesis(nn.Module):
    """[N, 512] latents to [N, 3, 1024, 1024] RGB in −1..1."""

    def __init__(self) -> None:
        super().__init__()
        self.constant = nn.Parameter(torch.zeros(1, 512, 4, 4))
        self.conv = StyledConv(512, 512, 4, dense=True)
        inputs = (512, *BLOCK_CHANNELS)
        self.blocks = nn.ModuleList(
            Block(inputs[index], outputs, 8 << index) for index, outputs in enumerate(BLOCK_CHANNELS)
        )
        self.to_image = ToImage(BLOCK_CHANNELS[-1])

    def features(self, w: Tensor, blocks: int) -> Tensor:
        x = self.conv(self.constant, w)
        for block in list(self.blocks)[:blocks]:
            x = block(x, w)
        return x

    def head_input(self, features: Tensor, w: Tensor, blocks: int) -> tuple[Tensor, Tensor]:
        """What the next block's first convolution would read, and the noise that it would add."""
        block = cast(Block, self.blocks[blocks])
        return block.enlarge(features, w), block.conv1.noise

    def forward(self, w: Tensor) -> Tensor:
        return self.to_image(self.features(w, len(self.blocks)), w)


class Head(nn.Module):
    """Stands in for all that follows `Synthesis.head_input`, and paints a 256 px picture."""

    def __init__(self, trunk_blocks: int) -> None:
        super().__init__()
        self.trunk_blocks = trunk_blocks
        self.scale = HEAD_SIZE // (8 << trunk_blocks)
        channels = (BLOCK_CHANNELS[trunk_blocks - 1] // 4, HEAD_WIDTH, HEAD_WIDTH)
        self.modulations = nn.ModuleList(map(Modulation, channels))
        self.depthwise = nn.ModuleList(nn.Conv2d(c, c, 3, 1, 1, groups=c, bias=False) for c in channels[:2])
        self.mix = nn.ModuleList(nn.Conv2d(c, HEAD_WIDTH, 1) for c in channels[:2])
        self.grain = nn.Parameter(torch.zeros(HEAD_WIDTH, 1, 1))
        self.to_bands = nn.Conv2d(HEAD_WIDTH, 3 * self.scale**2, 1)
        self.tint = nn.Linear(LATENT_SIZE, 3)

    def forward(self, x: Tensor, noise: Tensor, w: Tensor) -> Tensor:
        x = self.mix[0](self.depthwise[0](self.modulations[0](x, w)))
        x = functional.leaky_relu(x + self.grain * noise, SLOPE)
        x = functional.leaky_relu(self.mix[1](self.depthwise[1](self.modulations[1](x, w))), SLOPE)
        x = self.to_bands(self.modulations[2](x, w))
        return (functional.pixel_shuffle(x, self.scale) if self.scale > 1 else x) + self.tint(w)[:, :, None, None]


class Painter(nn.Module):
    """Latents to [N, H, W, 3] RGB bytes, through the whole network or through a head."""

    def __init__(self, synthesis: Synthesis, head: Head | None = None) -> None:
        super().__init__()
        self.synthesis, self.head = synthesis, head

    def forward(self, w: Tensor) -> Tensor:
        if self.head is None:
            image = self.synthesis(w)
        else:
            blocks = self.head.trunk_blocks
            image = self.head(*self.synthesis.head_input(self.synthesis.features(w, blocks), w, blocks), w)
        return (image * 127.5 + 128).clamp(0, 255).floor().to(torch.uint8).permute(0, 2, 3, 1)


def load_synthesis(wheel: Path) -> Synthesis:
    synthesis = Synthesis().requires_grad_(False)
    state = synthesis_state(wheel)
    synthesis.load_state_dict({name: torch.from_numpy(values) for name, values in state.items()})
    return synthesis


def load_head(trunk_blocks: int, weights: Path) -> Head:
    head = Head(trunk_blocks).requires_grad_(False)
    head.load_state_dict(load_file(weights))
    return head
