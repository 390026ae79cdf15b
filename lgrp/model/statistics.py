"""A mean for each class and one pooled covariance, which follow the features as those drift."""

import torch
from torch import Tensor

from lgrp.model.prototypes import class_means

# Both are shares of the mean variance, added to a diagonal.
RIDGE, SHRINKAGE = 0.5, 0.3
OLD_WEIGHT = 20  # the old classes' few rows say the most about where those classes went


def _factor(covariance: Tensor, added: Tensor) -> Tensor:
    """L, where L Lᵀ is the covariance with that added to its diagonal."""
    steadied = covariance.clone()
    steadied.diagonal().add_(added + 1e-6)
    factor: Tensor = torch.linalg.cholesky(steadied)
    return factor


def carried(
    means: Tensor, covariance: Tensor, before: Tensor, after: Tensor, new: int
) -> tuple[Tensor, Tensor]:
    """Both, through the affine map that best explains how the rows of `before` became `after`.

    The first `new` rows are the new task's, and the rest are of the old classes.
    """
    centre, change = before.mean(0), after - before
    rows, shift = before - centre, change.mean(0)
    weighted = torch.cat([rows[:new], OLD_WEIGHT * rows[new:]]).T
    factor = _factor(weighted @ rows, RIDGE * rows.square().sum(0).mean())
    slope = torch.cholesky_solve(weighted @ (change - shift), factor)
    means = means + shift + (means - centre) @ slope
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
    factor = _factor(covariance, SHRINKAGE * covariance.diagonal().mean())
    inverse: Tensor = torch.linalg.solve_triangular(factor, identity, upper=False)
    return inverse.T.contiguous()
