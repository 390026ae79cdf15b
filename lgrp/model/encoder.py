"""The encoder that every method shares: marked sentences and labels in, vectors out."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from lgrp.data.instance import Instance
from lgrp.model.hardware import Hardware
from lgrp.model.packed_bert import PackedBert
from lgrp.model.tokens import MARKER_WORDS, MarkerTokenizer, Tokens, added_token

if TYPE_CHECKING:
    from lgrp.model.any_transformer import AnyTransformer

MAX_LENGTH = 256
INFERENCE_BATCH = 64


def _open_trunk(folder: Path, config: dict[str, Any]) -> "PackedBert | AnyTransformer":
    if PackedBert.covers(config):
        return PackedBert(folder, config)
    from lgrp.model.any_transformer import AnyTransformer  # takes seconds

    return AnyTransformer(folder)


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
        self.trunk = _open_trunk(folder, config)
        self.width = self.trunk.width
        # RoBERTa and its kin keep two of their positions for themselves.
        max_length = min(MAX_LENGTH, config.get("max_position_embeddings", 512) - 2)
        self.tokenizer = MarkerTokenizer(folder / "tokenizer.json", max_length)
        starts = [self.tokenizer.words(word)[-1] for word in MARKER_WORDS]
        self.added = nn.Parameter(self.trunk.embed(torch.tensor(starts)))
        self.to(self.hardware.device)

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

    @torch.no_grad()
    def read_sentences(self, instances: Sequence[Instance]) -> Tensor:
        """e for any number of sentences, without gradients, in batches of similar length."""
        tokens = [self.tokenizer.sentence(instance) for instance in instances]
        by_length = sorted(range(len(tokens)), key=lambda i: len(tokens[i].ids))
        outputs = self.added.new_empty(len(tokens), 2 * self.width)
        with tqdm(total=len(tokens), desc="reading", unit=" sentences", delay=2) as progress:
            for start in range(0, len(tokens), INFERENCE_BATCH):
                rows = by_length[start : start + INFERENCE_BATCH]
                outputs[self.tensor(rows)] = self([tokens[i] for i in rows])
                progress.update(len(rows))
        return outputs

    @torch.no_grad()
    def read_labels(self, labels: Sequence[Sequence[int]]) -> Tensor:
        """l_r: the mean output over each label's tokens."""
        batch = [self.tokenizer.label(label) for label in labels]
        outputs = zip(self._outputs(batch), batch, strict=True)
        return torch.stack([output[: len(tokens.wanted)].mean(0) for output, tokens in outputs])

    def _outputs(self, batch: Sequence[Tokens]) -> Tensor:
        """The trunk's outputs at the wanted positions: sentences x positions x width."""
        ids = self.tensor(_padded([tokens.ids for tokens in batch]))
        wanted = self.tensor(_padded([tokens.wanted for tokens in batch]))
        lengths = torch.tensor([len(tokens.ids) for tokens in batch])
        mask = torch.arange(ids.shape[1]) < lengths[:, None]
        words = torch.where(
            ids[..., None] < 0,
            functional.embedding((-1 - ids).clamp(min=0), self.added),
            self.trunk.embed(ids.clamp(min=0)),
        )
        with self.hardware.autocast():
            outputs: Tensor = self.trunk(words, mask, wanted)
        return outputs.float()


def _padded(rows: list[list[int]]) -> list[list[int]]:
    length = max(map(len, rows))
    return [row + [0] * (length - len(row)) for row in rows]
