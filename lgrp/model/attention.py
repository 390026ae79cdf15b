"""Self-attention over a packed batch.

On sentences this short, plain products beat the CPU's fused kernel, and moving the data costs more
than multiplying it. The backward pass is written out so that each tensor is moved only once.
"""

from typing import Any

import torch
from torch import Tensor, nn

from lgrp.model.packing import Packing


def _softmax(scores: Tensor) -> Tensor:
    return scores.float().softmax(-1).to(scores.dtype)  # twice as fast as in bf16


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, packing: Packing, *rows: Tensor) -> Tensor:
        padded = [packing.pad(part) for part in rows]
        mixed, scale, weights = torch.empty_like(padded[0]), padded[0].shape[1] ** -0.5, []
        groups = map(packing.groups, (*padded, mixed))
        for mask, query, key, value, output in zip(packing.masks, *groups, strict=True):
            weights.append(_softmax(torch.baddbmm(mask.to(key.dtype), query, key.mT, alpha=scale)))
            torch.bmm(weights[-1], value, out=output)
        context.save_for_backward(*padded, *weights)
        context.packing, context.scale = packing, scale
        return packing.pack(mixed)

    @staticmethod
    def backward(context: Any, *d_mixed: Tensor) -> tuple[Tensor | None, ...]:
        packing, scale, saved = context.packing, context.scale, context.saved_tensors
        padded, weights = saved[:3], saved[3:]
        gradients = [torch.empty_like(part) for part in padded]
        # Padding reads a spare row, whose gradient is zero.
        groups = map(packing.groups, (packing.pad(*d_mixed), *padded, *gradients))
        for weight, d_output, query, key, value, *d in zip(weights, *groups, strict=True):
            d_scores = torch._softmax_backward_data(d_output @ value.mT, weight, -1, weight.dtype)
            d[0].baddbmm_(d_scores, key, beta=0, alpha=scale)
            d[1].baddbmm_(d_scores.mT, query, beta=0, alpha=scale)
            torch.bmm(weight.mT, d_output, out=d[2])
        return None, *map(packing.pack, gradients)


def attend(packing: Packing, *query_key_value: Tensor) -> Tensor:
    mixed: Tensor = _Attention.apply(packing, *query_key_value)  # type: ignore[no-untyped-call]
    return mixed


def attend_from_few(
    packing: Packing, query: Tensor, rows: Tensor, key: nn.Linear, value: nn.Linear
) -> Tensor:
    """The same for a few queries a sentence, without a key or a value for any token.

    q . (Wk x) = (q Wk) . x, and a mean of values is the value of the mean. The key's bias shifts
    all of a query's scores alike, so drops out. `query` is sentences x positions x width.
    """
    to_key, to_value = (
        m.weight.to(query.dtype).unflatten(0, (packing.heads, -1)) for m in (key, value)
    )
    tokens = rows.to(query.dtype).index_select(0, packing.table.flatten())
    tokens = tokens.view(*packing.table.shape, -1)
    probes = torch.einsum("sphd,hdw->sphw", query.unflatten(2, (packing.heads, -1)), to_key)
    scale, mask = to_key.shape[1] ** -0.5, packing.mask.to(query.dtype)
    means = _softmax(torch.baddbmm(mask, probes.flatten(1, 2), tokens.mT, alpha=scale)) @ tokens
    return torch.einsum("sphw,hdw->sphd", means.view_as(probes), to_value).flatten(2) + value.bias
