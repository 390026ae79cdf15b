"""The same encoder and head, run by `transformers` and by ONNX Runtime.

As in lgrp, dropout is applied before the head and not inside the encoder.
"""

import logging
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from lgrp.bench.timing import Job
from lgrp.config import Train
from lgrp.data.instance import Instance, by_relation
from lgrp.model.encoder import MAX_LENGTH, Encoder
from lgrp.model.hardware import Hardware


@dataclass(frozen=True)
class Way:
    batch_size: int = 32
    padded_to_limit: bool = False
    bf16: bool = False  # with a fused optimiser
    sorted_by_length: bool = False
    onnx: str | None = None  # its precision


BASELINE = "transformers fp32, padded per batch"
WAYS = {
    f"transformers fp32, padded to {MAX_LENGTH}": Way(batch_size=16, padded_to_limit=True),
    BASELINE: Way(),
    "transformers bf16, padded per batch": Way(bf16=True),
    "ONNX Runtime fp32, padded per batch": Way(onnx="fp32"),
    "ONNX Runtime int8, sorted by length": Way(onnx="int8", sorted_by_length=True),
}


def why_not(way: Way, hardware: Hardware) -> str | None:
    if way.bf16 and hardware.matmul_dtype != torch.bfloat16:
        return "this hardware has no bf16"
    if way.onnx and hardware.device.type != "cpu":
        return "it is timed only on a CPU"
    if way.onnx and not (find_spec("onnxruntime") and find_spec("onnx")):
        return "it needs the packages onnxruntime and onnx"
    return None


class _Model(nn.Module):
    def __init__(self, pretrained: Path, classes: int) -> None:
        from transformers import AutoModel

        super().__init__()
        self.trunk = AutoModel.from_pretrained(pretrained).eval()
        width = self.trunk.config.hidden_size
        layers = nn.Linear(2 * width, width), nn.LayerNorm(width), nn.Linear(width, classes)
        self.head = nn.Sequential(nn.Dropout(Train().dropout), *layers)

    def forward(self, ids: Tensor, mask: Tensor, wanted: Tensor) -> Tensor:
        hidden = self.trunk(input_ids=ids, attention_mask=mask).last_hidden_state
        index = wanted[..., None].expand(-1, -1, hidden.shape[-1])
        logits: Tensor = self.head(hidden.gather(1, index).flatten(1))
        return logits


class Baselines:
    def __init__(self, pretrained: Path, hardware: Hardware, examples: list[Instance]) -> None:
        self.pretrained, self.device, self.examples = pretrained, hardware.device, examples
        self.labels = list(by_relation(examples))
        self.mark = Encoder(pretrained, hardware).tokenizer
        self.model = _Model(pretrained, len(self.labels)).to(self.device)
        self.optimisers = {
            fused: torch.optim.AdamW(
                self.model.parameters(), 1e-5, weight_decay=0, fused=fused or None
            )
            for fused in (False, True)
        }
        self.sessions: dict[str, Any] = {}

    def job(self, name: str) -> Job:
        kind, _, title = name.partition(" ")
        way = WAYS[title]

        def prepare(sentences: list[Instance], passes: int) -> Callable[[], int]:
            step = self._trainer(way) if kind == "train" else self._predictor(way)
            # Padded to the limit, every sentence costs the same, and one batch takes long enough.
            rows = (sentences[: way.batch_size] if way.padded_to_limit else sentences) * passes

            def run() -> int:
                for batch in self._batches(rows, way):
                    step(*batch)
                return len(rows)

            return run

        return prepare

    def _batches(self, rows: list[Instance], way: Way) -> Iterator[list[Tensor]]:
        """Ids, mask, the markers' positions, and classes."""
        pairs = [(self.mark.sentence(row), self.labels.index(str(row.relation))) for row in rows]
        if way.sorted_by_length:
            pairs.sort(key=lambda pair: len(pair[0].ids))
        for start in range(0, len(pairs), way.batch_size):
            tokens, classes = zip(*pairs[start : start + way.batch_size], strict=True)
            lengths = torch.tensor([len(t.ids) for t in tokens])
            length = self.mark.max_length if way.padded_to_limit else int(lengths.max())
            # The markers become ids 1 to 4: which words they are doesn't change the time.
            ids = torch.tensor([t.ids + [0] * (length - len(t.ids)) for t in tokens]).abs()
            mask = (torch.arange(length) < lengths[:, None]).long()
            parts = ids, mask, torch.tensor([t.wanted for t in tokens]), torch.tensor(classes)
            yield [part.to(self.device, non_blocking=True) for part in parts]

    def _logits(self, way: Way, *inputs: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=way.bf16):
            logits: Tensor = self.model(*inputs)
        return logits.float()

    def _trainer(self, way: Way) -> Callable[..., Any]:
        self.model.head.train()

        def step(*batch: Tensor) -> None:
            nn.functional.cross_entropy(self._logits(way, *batch[:3]), batch[3]).backward()
            self.optimisers[way.bf16].step()
            self.optimisers[way.bf16].zero_grad()

        return step

    def _predictor(self, way: Way) -> Callable[..., Any]:
        self.model.head.eval()
        if not way.onnx:
            return torch.inference_mode()(lambda *batch: self._logits(way, *batch[:3]).argmax(1))
        session = self.sessions.get(way.onnx) or self._session(way.onnx)
        names = [one.name for one in session.get_inputs()]
        return lambda *batch: session.run(None, {n: batch[i].numpy() for i, n in enumerate(names)})

    def _session(self, precision: str) -> Any:
        import onnxruntime
        from onnxruntime.quantization import quantize_dynamic

        onnxruntime.disable_telemetry_events()
        file = self._exported
        if precision == "int8":
            logging.disable(logging.WARNING)
            quantize_dynamic(file, file := file.with_name("int8.onnx"))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        self.sessions[precision] = onnxruntime.InferenceSession(file, options)
        return self.sessions[precision]

    @cached_property
    def _exported(self) -> Path:
        file, names = self.pretrained.with_name("fp32.onnx"), ["ids", "mask", "wanted"]
        axes = {name: {0: "batch", 1: "length"} for name in names} | {"wanted": {0: "batch"}}
        example = tuple(next(self._batches(self.examples, Way()))[:3])
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                self.model.eval(), example, file, input_names=names, dynamic_axes=axes, dynamo=False
            )
        return file
