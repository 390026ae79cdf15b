"""What a finished run's features say: which relations are alike, and maps of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import cosine_similarity

Vectors = NDArray[np.floating]
Classes = NDArray[np.integer]

SIMILAR_RELATIONS = 5


def means_of(vectors: Vectors, classes: Classes) -> Vectors:
    return np.stack([vectors[classes == n].mean(0) for n in range(classes.max() + 1)])


def similarities(means: Vectors) -> list[float]:
    """Each relation's cosine with the nearest other one (Zhao et al. 2023)."""
    cosines = cosine_similarity(means)
    np.fill_diagonal(cosines, -1)
    found: list[float] = cosines.max(1).tolist()
    return found


def most_similar(means: Vectors) -> list[int]:
    """Of the groups of a relation and its nearest four, the one that lies closest together."""
    cosines = cosine_similarity(means - means.mean(0))
    groups = np.argsort(-cosines, kind="stable")[:, :SIMILAR_RELATIONS]
    return sorted(max(groups, key=lambda group: cosines[np.ix_(group, group)].sum()).tolist())


def _map(vectors: Vectors) -> dict[str, list[int]]:
    """t-SNE, in whole numbers from 0 to 999."""
    if len(vectors) < 3:
        return {"x": [*range(len(vectors))], "y": [0] * len(vectors)}
    perplexity = min(20, len(vectors) / 3)
    tsne = TSNE(
        perplexity=perplexity, metric="cosine", method="exact", max_iter=500, random_state=0
    )
    points = tsne.fit_transform(vectors)
    x, y = np.interp(points, (points.min(), points.max()), (0, 999)).round().astype(int).T.tolist()
    return {"x": x, "y": y}


def cluster_map(vectors: Vectors, classes: Classes) -> dict[str, Any]:
    """The silhouette, from -1 to 1, is of the vectors themselves and not of the picture."""
    defined = 1 < len(set(classes)) < len(classes)
    silhouette = float(silhouette_score(vectors, classes, metric="cosine")) if defined else None
    return {"classes": classes.tolist(), "silhouette": silhouette} | _map(vectors)


def label_map(vectors: Vectors, classes: Classes) -> dict[str, Any]:
    """`vectors` are the labels' and then the sentences', whose `classes` are given."""
    labels, sentences = np.split(vectors, [len(vectors) - len(classes)])
    own = cosine_similarity(labels, means_of(sentences, classes)).diagonal()
    return {"cosine_to_own_sentences": float(own.mean())} | _map(vectors)
