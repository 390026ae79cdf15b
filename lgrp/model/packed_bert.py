"""BERT without the work that relation extraction doesn't need.

The tokens of a batch lie in one flat matrix, so no linear layer sees padding, and the last
layer is computed only at the wanted positions. Names follow `transformers`.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

# The CPU's matrix library builds a kernel for each shape that it meets, so keep shapes few.
ROW_MULTIPLE = 32


@dataclass(frozen=True)
class Packing:
    """How a padded batch (sentences x length) maps to the flat matrix, and back."""

    padded_of_row: Tensor  # rows: each row's index in the flattened padded batch
    row_of_padded: Tensor  # sentences x length: each position's row; padding names any row
    mask: Tensor  # sentences x 1 x 1 x length: true at real tokens

    @classmethod
    def of(cls, mask: Tensor, device: torch.device) -> Self:
        """Built from a mask on the CPU, so that a GPU is never waited for."""
        real = mask.flatten().nonzero().squeeze(1)
        parts = (
            functional.pad(real, (0, -len(real) % ROW_MULTIPLE)),
            (mask.flatten().cumsum(0) - 1).view_as(mask),
            mask[:, None, None, :],
        )
        return cls(*(part.to(device, non_blocking=True) for part in parts))

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.padded_of_row)

    def pad(self, rows: Tensor) -> Tensor:
        return _take(rows, self.row_of_padded)


def _take(rows: Tensor, index: Tensor) -> Tensor:
    return rows.index_select(0, index.flatten()).view(*index.shape, -1)


class _Embeddings(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width = config["hidden_size"]

        def table(rows: int) -> nn.Embedding:
            return nn.Embedding(rows, width, _weight=torch.empty(rows, width))

        self.word_embeddings = table(config["vocab_size"])
        self.position_embeddings = table(config["max_position_embeddings"])
        self.token_type_embeddings = table(config["type_vocab_size"])
        self.LayerNorm = nn.LayerNorm(width, config["layer_norm_eps"])

    def forward(self, words: Tensor, packing: Packing) -> Tensor:
        places = self.position_embeddings.weight[: words.shape[1]]
        rows: Tensor = self.LayerNorm(
            packing.pack(words + (places + self.token_type_embeddings.weight[0]))
        )
        return rows


class _SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))

    def forward(self, rows: Tensor, packing: Packing, wanted: Tensor | None) -> Tensor:
        device = rows.device.type
        if torch.is_autocast_enabled(device):
            rows = rows.to(torch.get_autocast_dtype(device))  # once, not once per projection
        queries = packing.pad(self.query(rows)) if wanted is None else self.query(wanted)
        parts = [queries, packing.pad(self.key(rows)), packing.pad(self.value(rows))]
        query, key, value = (p.unflatten(-1, (self.heads, -1)).transpose(1, 2) for p in parts)
        if device == "cpu":
            # On sentences this short, plain products beat the CPU's fused kernel, whose bf16
            # backward pass is several times slower.
            scores = query * query.shape[-1] ** -0.5 @ key.transpose(2, 3)
            mixed = scores.masked_fill_(~packing.mask, -torch.inf).softmax(-1) @ value
        else:
            mixed = functional.scaled_dot_product_attention(query, key, value, packing.mask)
        mixed = mixed.transpose(1, 2).flatten(2)
        return packing.pack(mixed) if wanted is None else mixed


class _AddAndNorm(nn.Module):
    def __init__(self, inputs: int, width: int, eps: float) -> None:
        super().__init__()
        self.dense = nn.Linear(inputs, width)
        self.LayerNorm = nn.LayerNorm(width, eps)

    def forward(self, hidden: Tensor, residual: Tensor) -> Tensor:
        output: Tensor = self.LayerNorm(residual + self.dense(hidden))
        return output


class _Layer(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, inner = config["hidden_size"], config["intermediate_size"]
        eps, heads = config["layer_norm_eps"], config["num_attention_heads"]
        self.attention = nn.ModuleDict(
            {"self": _SelfAttention(width, heads), "output": _AddAndNorm(width, width, eps)}
        )
        self.intermediate = nn.ModuleDict({"dense": nn.Linear(width, inner)})
        self.output = _AddAndNorm(inner, width, eps)

    def forward(self, rows: Tensor, packing: Packing, wanted: Tensor | None = None) -> Tensor:
        """The output for every row, or only for `wanted` (sentences x positions x width)."""
        mixed = self.attention["self"](rows, packing, wanted)
        hidden = self.attention["output"](mixed, rows if wanted is None else wanted)
        output: Tensor = self.output(functional.gelu(self.intermediate["dense"](hidden)), hidden)
        return output


class PackedBert(nn.Module):
    @staticmethod
    def covers(config: dict[str, Any]) -> bool:
        return (
            config["model_type"] == "bert"
            and config["hidden_act"] == "gelu"
            and config.get("position_embedding_type", "absolute") == "absolute"
            and not config.get("is_decoder")
        )

    def __init__(self, folder: Path, config: dict[str, Any]) -> None:
        super().__init__()
        self.width: int = config["hidden_size"]
        with torch.device("meta"):  # no time spent on random weights
            self.embeddings = _Embeddings(config)
            self.layers = nn.ModuleList(_Layer(config) for _ in range(config["num_hidden_layers"]))
        tensors = load_file(folder / "model.safetensors")
        names = {name: name.replace("layers.", "encoder.layer.") for name in self.state_dict()}
        self.load_state_dict({ours: tensors[theirs] for ours, theirs in names.items()}, assign=True)
        self.embeddings.requires_grad_(False)

    def embed(self, ids: Tensor) -> Tensor:
        words: Tensor = self.embeddings.word_embeddings(ids)
        return words

    def forward(self, words: Tensor, mask: Tensor, wanted: Tensor) -> Tensor:
        packing = Packing.of(mask, words.device)
        rows = self.embeddings(words, packing)
        *lower, last = self.layers
        for layer in lower:
            rows = layer(rows, packing)
        output: Tensor = last(rows, packing, _take(rows, packing.row_of_padded.gather(1, wanted)))
        return output
