"""Adam, fused, and on a CPU applied to each tensor as soon as its gradient is ready.

The gradient is then still in the cache, and its memory serves the next one. `torch.optim`'s
classes can't do that, and their first use imports the compiler, which takes over a second.
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam

Rates = Sequence[tuple[Iterable[Tensor], float]]


class Adam:
    def __init__(self, rates: Rates) -> None:
        self.rates = {p: rate for group, rate in rates for p in group if p.requires_grad}
        self.moments: dict[Tensor, tuple[Tensor, Tensor, Tensor]] = {}

    def descend(self, loss: Tensor, scale: float) -> None:
        """One step down `loss`, at `scale` times the rates."""
        hooks = [
            p.register_post_accumulate_grad_hook(lambda ready: self._update([ready], scale))
            for p in self.rates
            if p.is_cpu  # a GPU is better served by a few large calls
        ]
        try:
            torch.autograd.backward(loss, inputs=list(self.rates))
        finally:
            for hook in hooks:
                hook.remove()
        for rate in set(self.rates.values()):
            if left := [p for p, own in self.rates.items() if own == rate and p.grad is not None]:
                self._update(left, scale)

    @torch.no_grad()
    def _update(self, parameters: list[Tensor], scale: float) -> None:
        """`parameters` share one rate."""
        for p in parameters:
            if p not in self.moments:
                self.moments[p] = torch.zeros_like(p), torch.zeros_like(p), p.new_zeros(())
        means, squares, steps = map(list, zip(*map(self.moments.get, parameters), strict=True))
        gradients = [p.grad for p in parameters if p.grad is not None]
        adam(
            *(parameters, gradients, means, squares, [], steps),
            lr=self.rates[parameters[0]] * scale,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            weight_decay=0,
            amsgrad=False,
            maximize=False,
            fused=True,
        )
        for p in parameters:
            p.grad = None
