"""From the features of a relation's stored sentences to its prototype (eq. 4 to 7).

`features` is relations x sentences x width, padded; `present` marks the real sentences.
"""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence


def rows_by_relation(labels: Tensor, relations: int) -> tuple[Tensor, Tensor]:
    """The index that lays a flat memory out as relations x sentences, and `present`."""
    groups = list(labels.argsort(stable=True).split(labels.bincount(minlength=relations).tolist()))
    rows = pad_sequence(groups, batch_first=True, padding_value=-1)
    return rows, rows >= 0


def mean_prototypes(features: Tensor, present: Tensor) -> Tensor:
    return (features * present[..., None]).sum(1) / present.sum(1, keepdim=True)


def class_means(features: Tensor, labels: Tensor, classes: int) -> Tensor:
    """From flat rows of features. A class without rows gets zeros."""
    sums = features.new_zeros(classes, features.shape[1]).index_add(0, labels, features)
    counts = features.new_zeros(classes).index_add(0, labels, features.new_ones(len(labels)))
    return sums / counts.clamp(min=1)[:, None]


class PrototypeAttention(nn.Module):
    """Multi-head attention over a relation's stored sentences, with its label as the query.

    Wk is applied to the query and Wv to the weighted mean: once a relation, not once a sentence.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.output = (
            nn.Linear(width, width, bias=False) for _ in range(4)
        )
        self.norm = nn.LayerNorm(width)
        # Start as the plain mean: a few hundred stored sentences can't train it from noise.
        nn.init.zeros_(self.query.weight)
        nn.init.eye_(self.value.weight)
        nn.init.eye_(self.output.weight)

    def weights(self, labels: Tensor, features: Tensor, present: Tensor, heads: int) -> Tensor:
        """Relations x heads x sentences; each head's weights sum to one."""
        queries = self.query(labels).unflatten(-1, (heads, -1))
        probes = torch.einsum("rhd,hdw->rhw", queries, self.key.weight.unflatten(0, (heads, -1)))
        scores = probes @ features.mT * queries.shape[-1] ** -0.5
        weights: Tensor = scores.masked_fill(~present[:, None], -torch.inf).softmax(-1)
        return weights

    def forward(self, labels: Tensor, features: Tensor, present: Tensor, heads: int) -> Tensor:
        weights = self.weights(labels, features, present, heads)
        to_value = self.value.weight.unflatten(0, (heads, -1))
        joined = torch.einsum("rhw,hdw->rhd", weights @ features, to_value).flatten(1)
        prototypes: Tensor = self.norm(self.output(joined))
        return prototypes
