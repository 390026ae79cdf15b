"""The linear layers' matrix products, which are most of the encoder's time."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class _OneDnnLinear(torch.autograd.Function):
    """`functional.linear` fills its output with the bias, then reads it back; this doesn't."""

    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(rows, weight)
        output: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
        return output

    @staticmethod
    def backward(context: Any, d_output: Tensor) -> tuple[Tensor, ...]:
        rows, weight = context.saved_tensors
        return d_output @ weight, d_output.T @ rows, d_output.sum(0)


class Products:
    """In fp32 or bf16, with gradients."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype

    def __call__(self, rows: Tensor, *linears: nn.Linear) -> list[Tensor]:
        """Each layer's output for the same rows."""
        on_one_dnn = rows.is_cpu and self.dtype == torch.bfloat16
        linear = _OneDnnLinear.apply if on_one_dnn else functional.linear
        rows = rows.to(self.dtype)
        return [linear(rows, m.weight.to(self.dtype), m.bias.to(self.dtype)) for m in linears]

    def feed_forward(self, rows: Tensor, up: nn.Linear, down: nn.Linear) -> Tensor:
        [inner] = self(rows, up)
        return self(functional.gelu(inner), down)[0]
