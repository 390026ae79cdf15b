"""Matrix products in int8, for reading sentences on an x86 CPU at twice its usual rate.

Each row of a weight matrix and each token has its own scale, so nothing is calibrated, and a
sentence's rounding does not depend on the others in its batch.
"""

import torch
from torch import Tensor, nn

from lgrp.model.products import Products

TINY = 1e-12
LEVELS = 126  # on each side of zero
# The code that stands for zero. GELU never falls under -0.17, so it needs few codes below that.
ZERO, GELU_ZERO, GELU_FLOOR = 128, 16, 0.17
# A float of this size has no fraction: adding it rounds, and leaves the result in the low byte.
ROUNDER = 2.0**23


def _codes(rows: Tensor, steps: Tensor, zero: int, scratch: Tensor | None = None) -> Tensor:
    """round(rows / steps) + zero, as bytes. This takes a third of the time of a plain cast."""
    offset = rows.new_full(rows.shape[1:], ROUNDER + zero)
    shifted = torch.addcmul(offset, rows, steps.reciprocal(), out=scratch)
    return shifted.view(torch.int32).to(torch.uint8)


def _steps(rows: Tensor, levels: int = LEVELS) -> Tensor:
    return rows.amax(1, keepdim=True).maximum(-rows.amin(1, keepdim=True)).clamp(min=TINY) / levels


def weight_levels() -> int:
    """Without VNNI, two products are summed in 16 bits, which 2 * 255 * 64 still fits."""
    cpu = torch.cpu.get_capabilities()
    return LEVELS if cpu.get("avx512_vnni") or cpu.get("avx_vnni") else 64


class Int8Weights:
    def __init__(self, weight: Tensor) -> None:
        steps = _steps(weight, weight_levels())
        packed = torch.ops.onednn.qlinear_prepack((weight / steps).round_().to(torch.int8), None)
        self.operands = packed, steps.flatten(), torch.zeros(len(steps), dtype=torch.long)
        self.diagonal = weight.diagonal().clone()

    def times(self, codes: Tensor, zero: int, dtype: torch.dtype) -> Tensor:
        output: Tensor = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, zero, *self.operands, None, 1.0, 0, dtype, "none", [], ""
        )
        return output

    def are_those_of(self, weight: Tensor) -> bool:
        """By content: torch's version counter misses a change made through `.data`."""
        return torch.equal(self.diagonal, weight.diagonal())


class Int8Products(Products):
    """Without gradients. A layer's weights are converted when first met, and after they change."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__(dtype)
        self.weights: dict[nn.Linear, Int8Weights] = {}

    def __call__(self, rows: Tensor, *linears: nn.Linear) -> list[Tensor]:
        return self._multiply(rows.float(), linears, self.dtype)

    def feed_forward(self, rows: Tensor, up: nn.Linear, down: nn.Linear) -> Tensor:
        inner = torch.ops.aten.gelu_(*self._multiply(rows, (up,), torch.float32))
        steps = (inner.amax(1, keepdim=True) / (255 - GELU_ZERO)).clamp(min=GELU_FLOOR / GELU_ZERO)
        return self._product(_codes(inner, steps, GELU_ZERO, inner), steps, GELU_ZERO, down)

    def _multiply(
        self, rows: Tensor, linears: tuple[nn.Linear, ...], dtype: torch.dtype
    ) -> list[Tensor]:
        steps = _steps(rows).to(dtype)
        codes = _codes(rows, steps.float(), ZERO)
        return [self._product(codes, steps, ZERO, linear) for linear in linears]

    def _product(self, codes: Tensor, steps: Tensor, zero: int, linear: nn.Linear) -> Tensor:
        """In the precision of `steps`."""
        weights = self.weights.get(linear)
        if not (weights and weights.are_those_of(linear.weight)):
            weights = self.weights[linear] = Int8Weights(linear.weight)
        output = weights.times(codes, zero, steps.dtype)
        return torch.addcmul(linear.bias.to(steps.dtype), output, steps, out=output)
