"""The encoder that every method shares: marked sentences and labels in, vectors out."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from lgrp.data.instance import Instance
from lgrp.errors import UserError
from lgrp.model.hardware import Hardware
from lgrp.model.packed_bert import PackedBert
from lgrp.model.tokens import MARKER_WORDS, MarkerTokenizer, Tokens, added_token

if TYPE_CHECKING:
    from lgrp.model.any_transformer import AnyTransformer

MAX_LENGTH = 256
# Tokens read at once. On a CPU, the activations of more would fall out of the cache.
CPU_TOKENS, GPU_TOKENS = 2048, 16384


def _open_trunk(
    folder: Path, config: dict[str, Any], hardware: Hardware
) -> "PackedBert | AnyTransformer":
    if PackedBert.covers(config):
        return PackedBert(folder, config, hardware)
    from lgrp.model.any_transformer import AnyTransformer  # takes seconds

    return AnyTransformer(folder, hardware)


class Encoder(nn.Module):
    """A pretrained trunk with frozen embeddings, and a small trainable table of added tokens."""

    def __init__(self, folder: Path, hardware: Hardware | None = None) -> None:
        """`folder` is what `fetch_pretrained` wrote."""
        super().__init__()
        self.hardware = hardware or Hardware.detect()
        self.files = {
            name: (folder / name).read_bytes() for name in ("config.json", "tokenizer.json")
        }
        config = json.loads(self.files["config.json"])
        self.trunk = _open_trunk(folder, config, self.hardware)
        self.width = self.trunk.width
        # RoBERTa and its kin keep two of their positions for themselves.
        max_length = min(MAX_LENGTH, config.get("max_position_embeddings", 512) - 2)
        self.tokenizer = MarkerTokenizer(folder / "tokenizer.json", max_length)
        starts = [self.tokenizer.words(word)[-1] for word in MARKER_WORDS]
        self.added = nn.Parameter(self.trunk.embed(torch.tensor(starts)))
        self.frozen_layers = 0
        self.to(self.hardware.device)

    def freeze(self, layers: int) -> None:
        """Keep the lowest layers as they are, and with them the added tokens below them."""
        most = max(0, len(self.trunk.layers) - 1)
        if layers > most:
            raise UserError(
                f"prepare_encoder.frozen_layers: got {layers}. This encoder allows at most {most}."
            )
        self.frozen_layers = layers
        for layer in self.trunk.layers[:layers]:
            layer.requires_grad_(False)

    def save(self, folder: Path) -> None:
        """The trunk as it is now, in the layout that it was opened from."""
        folder.mkdir(parents=True)
        self.trunk.save(folder)
        for name, content in self.files.items():
            (folder / name).write_bytes(content)

    def add_token(self) -> int:
        """Add a trainable token that means nothing yet, and return its id."""
        row = torch.randn_like(self.added[:1]) * self.added.std()
        self.added = nn.Parameter(torch.cat([self.added, row]))
        return added_token(len(self.added) - 1)

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values).to(self.hardware.device, non_blocking=True)

    def forward(self, batch: Sequence[Tokens]) -> Tensor:
        """e = [h_E11 ; h_E21] for each marked sentence."""
        return self._outputs(batch).flatten(1)

    def read_sentences(self, instances: Sequence[Instance]) -> Tensor:
        """e for any number of sentences, without gradients, in batches of similar length."""
        return self._read(instances, self._outputs, vectors=2).flatten(1)

    def read_mentions(self, instances: Sequence[Instance]) -> Tensor:
        """Sentences x 6 x width. For the head and the tail in turn: the marker's output, the mean
        of the mention's tokens below the last layer, and the mean of their embeddings."""
        return self._read(instances, self._with_mentions, vectors=6)

    @torch.no_grad()
    def _read(
        self, instances: Sequence[Instance], read: Callable[[list[Tokens]], Tensor], vectors: int
    ) -> Tensor:
        outputs = self.added.new_empty(len(instances), vectors, self.width)
        tokens = [self.tokenizer.sentence(instance) for instance in instances]
        with tqdm(total=len(tokens), desc="reading", unit=" sentences", delay=2) as progress:
            for rows in self._batches(tokens):
                outputs[self.tensor(rows)] = read([tokens[i] for i in rows])
                progress.update(len(rows))
        return outputs

    @torch.no_grad()
    def read_labels(self, labels: Sequence[Sequence[int]]) -> Tensor:
        """l_r: the mean output over each label's tokens."""
        return self.labels(labels)

    def labels(self, labels: Sequence[Sequence[int]]) -> Tensor:
        """The same, with gradients."""
        means = self.added.new_empty(len(labels), self.width)
        tokens = [self.tokenizer.label(label) for label in labels]
        for rows in self._batches(tokens):
            outputs = self._outputs([tokens[i] for i in rows])
            lengths = self.tensor([len(tokens[i].wanted) for i in rows])[:, None]
            real = torch.arange(outputs.shape[1], device=outputs.device) < lengths
            means[self.tensor(rows)] = (outputs * real[..., None]).sum(1) / lengths
        return means

    def _batches(self, tokens: Sequence[Tokens]) -> Iterator[list[int]]:
        """Indices in `tokens`, from the shortest to the longest."""
        room = CPU_TOKENS if self.hardware.device.type == "cpu" else GPU_TOKENS
        rows: list[int] = []
        for row in sorted(range(len(tokens)), key=lambda i: len(tokens[i].ids)):
            if (len(rows) + 1) * len(tokens[row].ids) >= room:
                yield rows
                rows = []
            rows.append(row)
        if rows:
            yield rows

    def _outputs(self, batch: Sequence[Tokens]) -> Tensor:
        """The trunk's outputs at the wanted positions: sentences x positions x width."""
        order = torch.tensor([len(tokens.ids) for tokens in batch]).argsort(stable=True)
        outputs: Tensor = self.trunk(*self._inputs([batch[i] for i in order.tolist()]))
        return outputs[self.tensor(order.argsort())]

    def _with_mentions(self, batch: Sequence[Tokens]) -> Tensor:
        words, lengths, wanted = self._inputs(batch)
        outputs, below = self.trunk.with_tokens(words, lengths, wanted)
        starts = zip(batch, (lengths.cumsum(0) - lengths).tolist(), strict=True)
        bags = [[start + n for n in span] for tokens, start in starts for span in tokens.mentions()]
        rows = self.tensor([row for bag in bags for row in bag]).long()
        offsets = self.tensor([0, *accumulate(map(len, bags[:-1]))])
        means = (functional.embedding_bag(rows, table, offsets) for table in (below, words))
        return torch.cat([outputs, *(mean.view_as(outputs) for mean in means)], 1)

    def _inputs(self, batch: Sequence[Tokens]) -> tuple[Tensor, Tensor, Tensor]:
        """The trunk's arguments, for a batch whose lengths rise."""
        ids = self.tensor([token for tokens in batch for token in tokens.ids])
        words = torch.where(
            ids[:, None] < 0,
            functional.embedding((-1 - ids).clamp(min=0), self.added),
            self.trunk.embed(ids.clamp(min=0)),
        )
        lengths = torch.tensor([len(tokens.ids) for tokens in batch])
        wanted = self.tensor(_padded([tokens.wanted for tokens in batch]))
        return words.detach() if self.frozen_layers else words, lengths, wanted


def _padded(rows: list[list[int]]) -> list[list[int]]:
    length = max(map(len, rows))
    return [row + [0] * (length - len(row)) for row in rows]
