"""A mean for each class and one pooled covariance, which follow the features as those drift."""

import torch
from torch import Tensor

from lgrp.model.prototypes import class_means

# Both are shares of the mean variance, added to a diagonal.
RIDGE, SHRINKAGE = 0.02, 0.3


def _factor(covariance: Tensor, share: float) -> Tensor:
    """L, where L Lᵀ is the covariance with that share added."""
    steadied = covariance.clone()
    steadied.diagonal().add_(share * covariance.diagonal().mean() + 1e-6)
    factor: Tensor = torch.linalg.cholesky(steadied)
    return factor


def carried(
    means: Tensor, covariance: Tensor, before: Tensor, after: Tensor
) -> tuple[Tensor, Tensor]:
    """Both, through the affine map that best explains how the rows of `before` became `after`."""
    centre, change = before.mean(0), after - before
    rows = before - centre
    slope = torch.cholesky_solve(rows.T @ change, _factor(rows.T @ rows, RIDGE))
    means = means + change.mean(0) + (means - centre) @ slope
    slope.diagonal().add_(1)
    return means, slope.T @ covariance @ slope


def extended(
    means: Tensor, covariance: Tensor, counts: Tensor, rows: Tensor, labels: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The statistics of the earlier rows and these together. A new class has a count of zero."""
    own, added = class_means(rows, labels, len(means)), labels.bincount(minlength=len(means))
    total, within, gaps = counts + added, rows - own[labels], own - means
    between = gaps.T @ (gaps * (counts * added / total)[:, None])
    covariance = (counts.sum() * covariance + within.T @ within + between) / total.sum()
    return means + gaps * (added / total)[:, None], covariance, total


def whitener(covariance: Tensor) -> Tensor:
    """The matrix after which a class spreads alike in all directions."""
    identity = torch.eye(len(covariance), device=covariance.device)
    inverse: Tensor = torch.linalg.solve_triangular(
        _factor(covariance, SHRINKAGE), identity, upper=False
    )
    return inverse.T.contiguous()
