"""Any other Hugging Face encoder, run by `transformers` behind `PackedBert`'s interface."""

from functools import partial
from pathlib import Path
from typing import Self

from torch import Tensor, nn
from transformers import AutoModel


class AnyTransformer(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        model = AutoModel.from_pretrained(folder, use_safetensors=True, trust_remote_code=False)
        self.model = model.get_encoder() if model.config.is_encoder_decoder else model
        self.save = partial(model.save_pretrained, save_original_format=False)
        self.width: int = model.config.hidden_size
        self.model.get_input_embeddings().requires_grad_(False)
        for name, part in self.model.named_children():
            if name in ("embeddings", "pooler"):
                part.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """Like `PackedBert`, apply no dropout inside the encoder."""
        return super().train(False)

    def embed(self, ids: Tensor) -> Tensor:
        words: Tensor = self.model.get_input_embeddings()(ids)
        return words

    def forward(self, words: Tensor, mask: Tensor, wanted: Tensor) -> Tensor:
        mask = mask.to(words.device, non_blocking=True).long()
        hidden: Tensor = self.model(inputs_embeds=words, attention_mask=mask).last_hidden_state
        return hidden.take_along_dim(wanted[..., None], dim=1)
