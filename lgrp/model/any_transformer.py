"""Any other Hugging Face encoder, run by `transformers` behind `PackedBert`'s interface."""

from functools import partial
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from transformers import AutoModel

from lgrp.errors import UserError
from lgrp.model.hardware import Hardware


class AnyTransformer(nn.Module):
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        super().__init__()
        self.in_bf16 = hardware.matmul_dtype == torch.bfloat16
        try:
            model = AutoModel.from_pretrained(folder, use_safetensors=True, trust_remote_code=False)
        except ValueError as error:
            raise UserError(f"{folder} is no encoder that transformers has.\n{error}") from error
        self.model = model.get_encoder() if model.config.is_encoder_decoder else model
        self.save = partial(model.save_pretrained, save_original_format=False)
        self.width: int = model.config.hidden_size
        self.model.get_input_embeddings().requires_grad_(False)
        for name, part in self.model.named_children():
            if name in ("embeddings", "pooler"):
                part.requires_grad_(False)

    @property
    def layers(self) -> list[nn.Module]:
        """Empty for a model, such as ALBERT, that has no separate layers."""
        depth = self.model.config.num_hidden_layers
        lists = (part for part in self.model.modules() if isinstance(part, nn.ModuleList))
        return next((list(part) for part in lists if len(part) == depth), [])

    def train(self, mode: bool = True) -> Self:
        """Like `PackedBert`, apply no dropout inside the encoder."""
        return super().train(False)

    def embed(self, ids: Tensor) -> Tensor:
        words: Tensor = self.model.get_input_embeddings()(ids)
        return words

    def forward(self, words: Tensor, lengths: Tensor, wanted: Tensor) -> Tensor:
        return self._run(words, lengths, wanted)[0]

    def with_tokens(self, words: Tensor, lengths: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        outputs, below, mask = self._run(words, lengths, wanted)
        return outputs, below[mask].float()

    def _run(self, words: Tensor, lengths: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        padded = nn.utils.rnn.pad_sequence(list(words.split(lengths.tolist())), batch_first=True)
        mask = torch.arange(padded.shape[1]) < lengths[:, None]
        mask = mask.to(words.device, non_blocking=True)
        with torch.autocast(words.device.type, torch.bfloat16, enabled=self.in_bf16):
            found = self.model(
                inputs_embeds=padded, attention_mask=mask.long(), output_hidden_states=True
            )
        outputs = found.last_hidden_state.take_along_dim(wanted[..., None], dim=1).float()
        return outputs, found.hidden_states[-2], mask
