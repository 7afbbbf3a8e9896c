"""StyleGAN2's synthesis network (Karras et al., 2020), with its fixed noise."""

import math

from torch import Tensor, nn
from torch.nn import functional

from explorer.core.errors import ExplorerError
from explorer.models.checkpoints import Weights
from explorer.models.generators.styles import GAIN, SLOPE, Affine, Clamp, channels_last, for_each_channel, modulated

NVIDIA_LANDMARK, ROSINALITY_LANDMARK = "synthesis.b4.const", "input.input"


class Convolution(nn.Module):
    def __init__(self, weights: Weights, doubles: bool) -> None:
        super().__init__()
        self.affine, self.clamp = Affine(weights.under("affine")), Clamp(weights)
        self.weight, self.bias = nn.Buffer(weights["weight"]), nn.Buffer(weights["bias"][:, None, None])
        self.noise = nn.Buffer(weights["noise_const"] * weights["noise_strength"])
        self.blur = nn.Buffer(4 * weights["resample_filter"].flip(0, 1)) if doubles else None

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        weight = modulated(self.weight, self.affine(w), True)
        if self.blur is None:
            x = functional.conv2d(x, weight, padding=1)
        else:
            x = functional.conv_transpose2d(x, weight.transpose(0, 1), stride=2)
            x = functional.conv2d(x, for_each_channel(self.blur, x), padding=1, groups=x.shape[1])
        x = functional.leaky_relu_(x.add_(self.noise).add_(self.bias), SLOPE)
        return self.clamp(x.mul_(GAIN))


class ToColour(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.affine, self.clamp = Affine(weights.under("affine")), Clamp(weights)
        self.weight = nn.Buffer(weights["weight"] / math.sqrt(weights["weight"].shape[1]))
        self.bias = nn.Buffer(weights["bias"])

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        return self.clamp(functional.conv2d(x, modulated(self.weight, self.affine(w), False), self.bias))


class Block(nn.Module):
    """Doubles the features and the picture so far, and adds to that picture."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        if "skip.weight" in weights:
            raise ExplorerError(f"{weights.path} is a residual StyleGAN2. Only the usual skip architecture is read.")
        self.first, self.second = Convolution(weights.under("conv0"), True), Convolution(weights.under("conv1"), False)
        self.to_colour = ToColour(weights.under("torgb"))
        self.spread = nn.Buffer(4 * weights["resample_filter"])

    def forward(self, x: Tensor, image: Tensor, ws: Tensor) -> tuple[Tensor, Tensor]:
        x = self.second(self.first(x, ws[0]), ws[1])
        kernel = for_each_channel(self.spread, image)
        image = functional.conv_transpose2d(image, kernel, stride=2, padding=1, groups=len(kernel))
        return x, image + self.to_colour(x, ws[2])


class StyleGAN2(nn.Module):
    """A latent, or one for each of its `rows`, to a [1, 3, side, side] picture in −1..1."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        first = weights.under("b4")
        self.constant = nn.Buffer(first["const"][None])
        self.convolution, self.to_colour = Convolution(first.under("conv1"), False), ToColour(first.under("torgb"))
        sides = {int(name[1:].split(".")[0]) for name in weights.names() if name.endswith(".conv1.weight")}
        self.side = max(sides)
        self.blocks = nn.ModuleList(Block(weights.under(f"b{side}")) for side in sorted(sides - {4}))
        self.rows = 2 * len(sides)

    def forward(self, w: Tensor) -> Tensor:
        ws = w.expand(self.rows, -1)
        x = self.convolution(channels_last(self.constant), ws[0])
        image = self.to_colour(x, ws[1])
        for index, block in enumerate(self.blocks):
            x, image = block(x, image, ws[2 * index + 1 :])
        return image


def in_nvidias_names(theirs: Weights) -> Weights:
    """rosinality's generator holds the same values in other shapes, and clamps nothing."""
    ours: dict = {NVIDIA_LANDMARK: theirs[ROSINALITY_LANDMARK][0]}

    def copy(layer: str, source: str, bias: str) -> None:
        ours[f"{layer}.weight"], ours[f"{layer}.bias"] = theirs[f"{source}.conv.weight"][0], theirs[bias].ravel()
        ours[f"{layer}.conv_clamp"] = None
        for part in ("weight", "bias"):
            ours[f"{layer}.affine.{part}"] = theirs[f"{source}.conv.modulation.{part}"]

    later = sum(name.startswith("convs.") and name.endswith(".conv.weight") for name in theirs.names())
    for index, source in enumerate(["conv1", *(f"convs.{number}" for number in range(later))]):
        block = f"synthesis.b{4 << (index + 1) // 2}"
        layer = f"{block}.conv{1 - index % 2}"
        copy(layer, source, f"{source}.activate.bias")
        ours[f"{layer}.noise_const"] = theirs[f"noises.noise_{index}"][0, 0]
        ours[f"{layer}.noise_strength"] = theirs[f"{source}.noise.weight"]
        if index % 2:
            ours[f"{layer}.resample_filter"] = theirs[f"{source}.conv.blur.kernel"] / 4
            ours[f"{block}.resample_filter"] = theirs[f"to_rgbs.{index // 2}.upsample.kernel"] / 4
        else:
            source = f"to_rgbs.{index // 2 - 1}" if index else "to_rgb1"
            copy(f"{block}.torgb", source, f"{source}.bias")
    for name in theirs.under("style").names():
        number, part = name.split(".")
        ours[f"mapping.fc{int(number) - 1}.{part}"] = theirs[f"style.{name}"]
    return Weights(theirs.path, ours)
