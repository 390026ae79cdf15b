"""Choosing the sentences to keep."""

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor


def typical_rows(features: Tensor, count: int, restarts: int) -> list[int]:
    """The row nearest to each of `count` k-means centres, no row twice."""
    from sklearn.cluster import KMeans  # a second that only this phase should pay

    if not 0 < count < len(features):
        return list(range(min(count, len(features))))
    seed = int(torch.randint(2**31 - 1, ()))
    kmeans = KMeans(count, n_init=restarts, random_state=seed)
    with threadpool_limits(1):  # its thread pools and torch's get in each other's way
        distances = kmeans.fit_transform(features.cpu().numpy())
    rows: list[int] = []
    for to_centre in distances.T:
        to_centre[rows] = torch.inf
        rows.append(int(to_centre.argmin()))
    return rows
