"""LGRP's losses. Each is a mean over the batch; equation numbers are the paper's."""

import torch
from torch import Tensor
from torch.nn import functional


def cosines(rows: Tensor, columns: Tensor) -> Tensor:
    return functional.normalize(rows, dim=-1) @ functional.normalize(columns, dim=-1).T


def contrastive_loss(
    features: Tensor, prototypes: Tensor, labels: Tensor, temperature: float
) -> Tensor:
    """L_C (eq. 8): a sentence should be nearer to its own prototype than to the others."""
    return functional.cross_entropy(cosines(features, prototypes) / temperature, labels)


def feature_loss(features: Tensor, previous: Tensor, is_old: Tensor) -> Tensor:
    """L_F (eq. 9): sentences of old relations should stay where the previous model put them."""
    distances = 1 - functional.cosine_similarity(features, previous, dim=-1)
    return (distances * is_old).sum() / is_old.sum().clamp(min=1)


def mine_pairs(
    similarity: Tensor, positive: Tensor, negative: Tensor, margin: float
) -> tuple[Tensor, Tensor]:
    """Eq. 11 and 12: keep the pairs within `margin` (epsilon) of the other kind's hardest."""
    hardest_positive = similarity.masked_fill(~positive, torch.inf).amin(1, keepdim=True)
    hardest_negative = similarity.masked_fill(~negative, -torch.inf).amax(1, keepdim=True)
    return (
        positive & (similarity < hardest_negative + margin),
        negative & (similarity > hardest_positive - margin),
    )


def multi_similarity_loss(
    similarity: Tensor,
    positive: Tensor,
    negative: Tensor,
    alpha: float,
    beta: float,
    threshold: float,
) -> Tensor:
    """L_M (eq. 15) over the pairs that the two masks mark; `threshold` is the paper's lambda.

    The size of its gradient for a pair is that pair's weight in eq. 13 and 14.
    """

    def soft_maximum(pairs: Tensor, scale: float) -> Tensor:
        exponents = (scale * (similarity - threshold)).masked_fill(~pairs, -torch.inf)
        # The added column of zeros is the 1 in log(1 + sum of exp).
        return functional.pad(exponents, (0, 1)).logsumexp(1) / abs(scale)

    return (soft_maximum(positive, -alpha) + soft_maximum(negative, beta)).mean()
