"""The early stages of an ImageNet ResNet-18."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from training.networks import imagenet_scaled

BACKBONE = "timm/resnet18.a1_in1k"


class Residual(nn.Module):
    """Under the names that the published weights have."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shrink = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))
        self.downsample = shrink if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.downsample(x) + self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))).relu()


class Trunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Residual(64, 64), Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128), Residual(128, 128))
        self.layer3 = nn.Sequential(Residual(128, 256))
        published = load_file(hf_hub_download(BACKBONE, "model.safetensors"))
        self.load_state_dict({name: published[name] for name in self.state_dict()})

    def stages(self, x: Tensor) -> list[Tensor]:
        maps = [self.bn1(self.conv1(imagenet_scaled(x))).relu()]
        maps.append(self.layer1(nn.functional.max_pool2d(maps[-1], 3, 2, 1)))
        maps.append(self.layer2(maps[-1]))
        return [*maps, self.layer3(maps[-1])]

    def forward(self, x: Tensor) -> Tensor:
        return self.stages(x)[-1]

    def distance(self, found: Tensor, wanted: Tensor) -> Tensor:
        """How unlike two batches of pictures look: one less the cosine of their features, over places and stages."""
        pairs = zip(self.stages(found), self.stages(wanted), strict=True)
        return torch.stack([1 - nn.functional.cosine_similarity(*pair, eps=1e-2).mean() for pair in pairs]).mean()
