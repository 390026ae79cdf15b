"""A batch as one flat matrix of tokens, and the padded views that attention needs."""

from collections.abc import Iterator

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
    """Moves between rows x width and, for each group, (sentences x heads) x length x head width.

    The sentences' tokens are followed by at least one spare row, which all padding reads.
    """

    def __init__(self, lengths: Tensor, heads: int, device: torch.device) -> None:
        """`lengths` rise, and are on the CPU, so that a GPU is never waited for."""
        self.heads, self.tokens = heads, int(lengths.sum())
        self.rows = _rounded_up(self.tokens + 1, ROW_MULTIPLE)
        starts = lengths.cumsum(0) - lengths
        positions = torch.arange(_rounded_up(int(lengths[-1]), LENGTH_MULTIPLE))
        real = positions < lengths[:, None]
        table = (starts[:, None] + positions).where(real, self.rows - 1)
        mask = real[:, None].log()  # added to the scores: 0, or minus infinity
        sources, masks = [], []
        for length, group in _groups(
            lengths.tolist(), CPU_GROUP if device.type == "cpu" else 2**31
        ):
            rows = table[group, None, :length]
            sources.append((rows * heads + torch.arange(heads)[:, None]).flatten())
            masks.append(mask[group, :, :length].repeat_interleave(heads, 0))
        source = torch.cat(sources)
        target = torch.zeros(self.rows * heads, dtype=torch.long)
        target[source] = torch.arange(len(source))

        def moved(tensor: Tensor) -> Tensor:
            return tensor.to(device, non_blocking=True)

        self.starts = moved(starts)  # each sentence's first row
        self.positions = moved(positions.expand_as(real)[real])  # each token's, in its sentence
        self.table, self.mask = moved(table), moved(mask)  # the whole batch, padded as one
        self.source, self.target, self.masks = moved(source), moved(target), [*map(moved, masks)]

    def filled(self, tokens: Tensor) -> Tensor:
        """The tokens' rows, and the spare ones."""
        return functional.pad(tokens, (0, 0, 0, self.rows - self.tokens))

    def pad(self, rows: Tensor) -> Tensor:
        return rows.reshape(len(rows) * self.heads, -1).index_select(0, self.source)

    def groups(self, padded: Tensor) -> list[Tensor]:
        parts = zip(padded.split([mask.numel() for mask in self.masks]), self.masks, strict=True)
        return [part.view(len(mask), mask.shape[2], -1) for part, mask in parts]

    def pack(self, padded: Tensor) -> Tensor:
        rows = padded.index_select(0, self.target).view(self.rows, -1)
        rows[self.tokens :] = 0
        return rows


def _groups(lengths: list[int], size: int) -> Iterator[tuple[int, slice]]:
    """Each padded length and its sentences, which come in multiples of `size`."""
    ends = [*range(size, len(lengths), size), len(lengths)]
    last_ends = {_rounded_up(lengths[end - 1], LENGTH_MULTIPLE): end for end in ends}
    start = 0
    for length, end in last_ends.items():
        yield length, slice(start, end)
        start = end


def _rounded_up(number: int, multiple: int) -> int:
    return number + -number % multiple
