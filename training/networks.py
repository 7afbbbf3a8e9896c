"""The small face networks that are trained here and shipped as ONNX."""

import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from explorer.core.files import write_file

EMBEDDING_SIZE = 128
# The crop's outer columns are mostly background, and the teacher reads none of them.
FACE_COLUMNS = slice(8, 104)
# Channels in, hidden and out, and stride: MobileFaceNet's plan from 28 px down to 7 px.
BLOCKS = (
    *[(64, 128, 64, 1)] * 4,
    (64, 256, 128, 2),
    *[(128, 256, 128, 1)] * 6,
    (128, 512, 128, 2),
    *[(128, 256, 128, 1)] * 2,
)


def conv(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups)
    nn.init.kaiming_normal_(layer.weight, a=0.6)
    nn.init.zeros_(layer.get_parameter("bias"))
    return layer


def activation() -> nn.Module:
    return nn.LeakyReLU(0.1, inplace=True)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.residual = stride == 1 and inputs == outputs
        project = conv(hidden, outputs)
        project.weight.data *= 0.1
        self.layers = nn.Sequential(
            conv(inputs, hidden), activation(), conv(hidden, hidden, 3, stride, hidden), activation(), project
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x) if self.residual else self.layers(x)


class Backbone(nn.Module):
    """[N, 3, 112, 112] RGB in −1..1 to an embedding. `stages` end where the teacher's blocks do."""

    def __init__(self) -> None:
        super().__init__()
        stem = nn.Sequential(conv(3, 32, 3, 2), activation(), conv(32, 96, 3, 2), activation(), conv(96, 64))
        self.stages = nn.Sequential(stem, *(Bottleneck(*block) for block in BLOCKS))
        self.pool = nn.Sequential(conv(128, 512), activation(), nn.Conv2d(512, 512, (7, 6), groups=512), nn.Flatten())
        self.dropout = nn.Dropout(0.05)
        self.project = nn.Linear(512, EMBEDDING_SIZE)

    def embed(self, features: Tensor) -> Tensor:
        return self.project(self.dropout(self.pool(features))) * 0.1

    def forward(self, x: Tensor) -> Tensor:
        return self.embed(self.stages(x[..., FACE_COLUMNS]))


def as_batch(crops: list[np.ndarray]) -> Tensor:
    """RGB crops as a channels-last tensor in −1..1."""
    return torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2) / 127.5 - 1


def imagenet_scaled(x: Tensor) -> Tensor:
    """From −1..1 to what networks trained on ImageNet take."""
    mean, spread = x.new_tensor([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])[..., None, None]
    return ((x + 1) / 2 - mean) / spread


def exported_weights(path: Path) -> dict[str, Tensor]:
    """What `export` wrote, under the module's own names."""
    return {
        weight.name.removesuffix(".half"): torch.from_numpy(numpy_helper.to_array(weight).astype(np.float32))
        for weight in onnx.load(path).graph.initializer
    }


def export(model: nn.Module, side: int, outputs: list[str], path: Path, channels: int = 3) -> None:
    """Write ONNX with any batch size. Weights are stored as float16 and computed as float32."""
    buffer = io.BytesIO()
    axes = {name: {0: "batch"} for name in ["data", *outputs]}
    example = (torch.zeros(1, channels, side, side),)
    torch.onnx.export(
        model.eval(),
        example,
        buffer,  # type: ignore[arg-type]
        input_names=["data"],
        output_names=outputs,
        dynamic_axes=axes,
        dynamo=False,
    )
    exported = onnx.load_from_string(buffer.getvalue())
    for weight in exported.graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT:
            name = weight.name
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float16), f"{name}.half"))
            exported.graph.node.insert(
                0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            )
    write_file(path, exported.SerializeToString())
