"""BERT without the work that relation extraction doesn't need.

The tokens of a batch lie in one flat matrix, so no linear layer sees padding, and the last
layer is computed only at the wanted positions. Names follow `transformers`.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from lgrp.model.attention import attend, attend_from_few
from lgrp.model.hardware import Hardware
from lgrp.model.int8 import Int8Products
from lgrp.model.packing import Packing
from lgrp.model.products import Products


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

    def forward(self, words: Tensor, places: Tensor) -> Tensor:
        rows = words + self.position_embeddings(places) + self.token_type_embeddings.weight[0]
        normalised: Tensor = self.LayerNorm(rows)
        return normalised


class _SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))


class _Output(nn.Module):
    def __init__(self, inputs: int, width: int, eps: float) -> None:
        super().__init__()
        self.dense = nn.Linear(inputs, width)
        self.LayerNorm = nn.LayerNorm(width, eps)


class _Layer(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, inner = config["hidden_size"], config["intermediate_size"]
        eps = config["layer_norm_eps"]
        self.attention: Any = nn.ModuleDict(
            {"self": _SelfAttention(width), "output": _Output(width, width, eps)}
        )
        self.intermediate: Any = nn.ModuleDict({"dense": nn.Linear(width, inner)})
        self.output = _Output(inner, width, eps)

    def forward(self, products: Products, rows: Tensor, packing: Packing) -> Tensor:
        own = self.attention["self"]
        mixed = attend(packing, *products(rows, own.query, own.key, own.value))
        return self._after_attention(products, rows, mixed)

    def at(self, wanted: Tensor, products: Products, rows: Tensor, packing: Packing) -> Tensor:
        """The output at a few positions of each sentence: sentences x positions x width."""
        own = self.attention["self"]
        asking = rows.index_select(0, (packing.starts[:, None] + wanted).flatten())
        [query] = products(asking, own.query)
        mixed = attend_from_few(packing, query.view(*wanted.shape, -1), rows, own.key, own.value)
        return self._after_attention(products, asking, mixed.flatten(0, 1)).view_as(mixed)

    def _after_attention(self, products: Products, rows: Tensor, mixed: Tensor) -> Tensor:
        merge = self.attention["output"]
        [merged] = products(mixed, merge.dense)
        rows = merge.LayerNorm(merged.float().add_(rows))
        fed = products.feed_forward(rows, self.intermediate["dense"], self.output.dense)
        output: Tensor = self.output.LayerNorm(fed.float().add_(rows))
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

    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None:
        super().__init__()
        self.width: int = config["hidden_size"]
        self.heads: int = config["num_attention_heads"]
        self.with_gradients = Products(hardware.matmul_dtype)
        self.without = (Int8Products if hardware.int8 else Products)(hardware.matmul_dtype)
        with torch.device("meta"):  # no time spent on random weights
            self.embeddings = _Embeddings(config)
            layers = [_Layer(config) for _ in range(config["num_hidden_layers"])]
        self.layers: Any = nn.ModuleList(layers)
        tensors = load_file(folder / "model.safetensors")
        self.load_state_dict({n: tensors[_their_name(n)] for n in self.state_dict()}, assign=True)
        self.embeddings.requires_grad_(False)

    def save(self, folder: Path) -> None:
        tensors = {_their_name(name): t.cpu().contiguous() for name, t in self.state_dict().items()}
        save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})

    def embed(self, ids: Tensor) -> Tensor:
        words: Tensor = self.embeddings.word_embeddings(ids)
        return words

    def forward(self, words: Tensor, lengths: Tensor, wanted: Tensor) -> Tensor:
        """Sentences x positions x width. `words` has a row for each token; `lengths` rise."""
        return self.with_tokens(words, lengths, wanted)[0]

    def with_tokens(self, words: Tensor, lengths: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """The same, and each token's row as it enters the last layer."""
        packing = Packing(lengths, self.heads, words.device)
        rows = packing.filled(self.embeddings(words, packing.positions))
        *lower, last = self.layers
        for layer in lower:
            rows = layer(self._products(layer, rows), rows, packing)
        return last.at(wanted, self._products(last, rows), rows, packing), rows

    def _products(self, layer: _Layer, rows: Tensor) -> Products:
        trains = rows.requires_grad or layer.output.dense.weight.requires_grad
        return self.with_gradients if trains and torch.is_grad_enabled() else self.without
