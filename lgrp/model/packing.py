"""A batch as one flat matrix of tokens, and the padded views that attention needs."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

# The CPU's matrix library builds a kernel for each shape that it meets, so keep shapes few.
ROW_MULTIPLE = 32
LENGTH_MULTIPLE = 8
# Attention's cost grows with the square of the padded length, so a CPU pads a few sentences of
# similar length at a time. On a GPU, the added calls would cost more than the padding.
CPU_GROUP = 8


class Packing:
    def __init__(self, lengths: Tensor, device: torch.device) -> None:
        """`lengths` rise, and are on the CPU, so that a GPU is never waited for."""
        longest = int(lengths.max())
        masks = [
            torch.arange(min(longest, _rounded_up(int(group.max()), LENGTH_MULTIPLE)))
            < group[:, None]
            for group in lengths.split(CPU_GROUP if device.type == "cpu" else len(lengths))
        ]
        is_real = torch.cat([mask.flatten() for mask in masks])
        real = is_real.nonzero().squeeze(1)
        indices = (
            functional.pad(real, (0, _rounded_up(len(real), ROW_MULTIPLE) - len(real))),
            is_real.cumsum(0) - 1,  # padding names any row
            lengths.cumsum(0) - lengths,
            *masks,  # for each group, sentences x length: true at real tokens
        )
        self.padded_of_row, self.row_of_padded, self.first_rows, *self.masks = (
            index.to(device, non_blocking=True) for index in indices
        )

    def groups(self, padded: Tensor) -> list[Tensor]:
        """A padded batch as groups, each no longer than it needs to be."""
        parts = zip(padded.split([len(mask) for mask in self.masks]), self.masks, strict=True)
        return [part[:, : mask.shape[1]] for part, mask in parts]

    def pack(self, groups: Sequence[Tensor]) -> Tensor:
        return torch.cat([g.flatten(0, 1) for g in groups]).index_select(0, self.padded_of_row)

    def pad(self, rows: Tensor) -> list[Tensor]:
        parts = rows.index_select(0, self.row_of_padded).split([m.numel() for m in self.masks])
        return [part.view(*mask.shape, -1) for part, mask in zip(parts, self.masks, strict=True)]

    def take(self, rows: Tensor, positions: Tensor) -> Tensor:
        """Sentences x positions x width."""
        index = self.first_rows[:, None] + positions
        return rows.index_select(0, index.flatten()).view(*index.shape, -1)


def _rounded_up(number: int, multiple: int) -> int:
    return number + -number % multiple
