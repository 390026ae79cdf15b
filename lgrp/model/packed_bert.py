"""BERT without the work that relation extraction doesn't need.

The tokens of a batch lie in one flat matrix, so no linear layer sees padding, and the last
layer is computed only at the wanted positions. Names follow `transformers`.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from lgrp.model.packing import Packing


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
        padded = words + (places + self.token_type_embeddings.weight[0])
        rows: Tensor = self.LayerNorm(packing.pack(packing.groups(padded)))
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
        if wanted is None:
            queries = packing.pad(self.query(rows))
        else:
            queries = self.query(wanted).split([len(mask) for mask in packing.masks])
        keys, values = packing.pad(self.key(rows)), packing.pad(self.value(rows))
        mixed = list(map(self._attend, packing.masks, queries, keys, values))
        return packing.pack(mixed) if wanted is None else torch.cat(mixed)

    def _attend(self, mask: Tensor, *parts: Tensor) -> Tensor:
        query, key, value = (p.unflatten(-1, (self.heads, -1)).transpose(1, 2) for p in parts)
        mask = mask[:, None, None, :]
        if mask.device.type == "cpu":
            # On sentences this short, plain products beat the CPU's fused kernel, whose bf16
            # backward pass is several times slower.
            scores = query * query.shape[-1] ** -0.5 @ key.transpose(2, 3)
            mixed: Tensor = scores.add_(mask.to(scores.dtype).log()).softmax(-1) @ value
        else:
            mixed = functional.scaled_dot_product_attention(query, key, value, mask)
        return mixed.transpose(1, 2).flatten(2)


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


def _their_name(name: str) -> str:
    return name.replace("layers.", "encoder.layer.")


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
        self.load_state_dict({n: tensors[_their_name(n)] for n in self.state_dict()}, assign=True)
        self.embeddings.requires_grad_(False)

    def save(self, folder: Path) -> None:
        tensors = {_their_name(name): t.cpu().contiguous() for name, t in self.state_dict().items()}
        save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})

    def embed(self, ids: Tensor) -> Tensor:
        words: Tensor = self.embeddings.word_embeddings(ids)
        return words

    def forward(self, words: Tensor, mask: Tensor, wanted: Tensor) -> Tensor:
        lengths, order = mask.sum(1).sort(stable=True)
        packing, order = Packing(lengths, words.device), order.to(words.device, non_blocking=True)
        rows = self.embeddings(words[order], packing)
        *lower, last = self.layers
        for layer in lower:
            rows = layer(rows, packing)
        output: Tensor = last(rows, packing, packing.take(rows, wanted[order]))
        return output[order.argsort()]
