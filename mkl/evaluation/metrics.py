"""Scores of held-out predictions, and how far they can be trusted.

A metric is computed on all predictions together, so that it exists even if a fold holds one class.
Each prediction's influence on it (its first-order share of the deviation) gives each split a value
of its own. With equal stratified folds, that is the split's own balanced accuracy.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # its parts load on first use, and those who run the folds need none

from mkl.arrays import Array, Floats, Indices
from mkl.data import Target
from mkl.evaluation.survival import c_by_part
from mkl.model.merit import class_shares, decided, entry_shares, observed, variances

Influenced = tuple[float, Floats]  # a metric, and each prediction's influence on it


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% interval, which is NaN where there is only one value."""

    mean: float
    low: float
    high: float


def corrected(values: Floats, overlap: float, unseen: float = 0.0) -> Estimate:
    """Nadeau and Bengio's (2003) interval. `overlap` is the ratio of test to training samples.

    `unseen` is a further standard error, which the values do not show.
    """
    values = values[np.isfinite(values)]
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return Estimate(mean, np.nan, np.nan)
    student = scipy.special.stdtrit(count - 1, 0.975)  # scipy.stats takes a second to load
    half = student * np.sqrt((1 / count + overlap) * values.var(ddof=1) + unseen**2)
    return Estimate(mean, mean - float(half), mean + float(half))


def by_part(target: Target, scores: Sequence[Floats], parts: Indices) -> dict[str, Floats]:
    """For each metric, a value for each part of the splits' scores. Their mean is the metric."""
    whole = np.concatenate(scores)
    if target.kind == "survival":
        return {"c_index": c_by_part(target, whole[:, 0], parts, list(map(len, scores)))}
    measure = _errors if target.classes is None else _hits
    found = measure(target, decided(target, whole))
    return {
        name: value + (parts.max() + 1) * np.bincount(parts, influence)
        for name, (value, influence) in found.items()
    }


def binomial(rate: float, count: float) -> Estimate:
    """Clopper and Pearson's interval for a rate among `count` independent trials."""
    right, wrong = rate * count, (1 - rate) * count
    low = scipy.special.betaincinv(right, wrong + 1, 0.025) if right > 1e-9 else 0.0
    high = scipy.special.betaincinv(right + 1, wrong, 0.975) if wrong > 1e-9 else 1.0
    return Estimate(rate, float(low), float(high))


def trials(target: Target) -> dict[str, float]:
    """For each rate, the number of trials that these labels are worth.

    A mean over k classes of n_c samples has the variance of one rate among k² / Σ(1 / n_c).
    Harrell's C at chance has about that of a rate among three trials for each event.
    """
    if target.kind == "survival":
        return {"c_index": 3.0 * target.event.sum()}
    counts = target.membership.sum(axis=0)
    counts = counts[counts > 0]
    balanced = len(counts) ** 2 / float((1 / counts).sum())
    return {"accuracy": float(target.known.sum()), "balanced_accuracy": balanced, "auc": balanced}


def contrasts(target: Target, scores: Floats) -> list[tuple[Array, Floats]]:
    """Labels and scores of each class against the rest, where there are samples of both."""
    pairs = zip(target.targets, scores.T, strict=True)
    return [(y[y != 0] > 0, s[y != 0]) for y, s in pairs if y.max() > 0 > y.min()]


def auc(target: Target, scores: Floats) -> float:
    """Of one split, since the scores of different models are not on one scale."""
    areas = []
    for inside, score in contrasts(target, scores):
        others, own = np.sort(score[~inside]), score[inside]
        below = others.searchsorted(own, "left") + others.searchsorted(own, "right")  # ties halve
        areas.append(below.mean() / (2 * len(others)))
    return float(np.mean(areas)) if areas else np.nan


def roc_curve(inside: Array, score: Floats) -> tuple[Floats, Floats]:
    """The false and the true positive rates. scikit-learn takes a second to load."""
    thresholds = np.append(np.inf, np.unique(score)[::-1])
    sides = np.sort(score[~inside]), np.sort(score[inside])
    false, true = ((len(own) - own.searchsorted(thresholds)) / len(own) for own in sides)
    return false, true


def _hits(target: Target, predicted: Array) -> dict[str, Influenced]:
    known = target.known.T
    right = (predicted == observed(target)) & known
    members = target.membership.reshape(*right.shape, -1)
    recall = (members * right[:, :, None]).sum(axis=0) / np.maximum(members.sum(axis=0), 1)
    expected = (members * recall).sum(axis=2)
    accuracy = right.sum() / known.sum()
    balanced = recall[members.any(axis=0)].mean()
    return {
        "balanced_accuracy": (balanced, ((right - expected) * class_shares(target)).sum(axis=1)),
        "accuracy": (accuracy, ((right - accuracy) * known / known.sum()).sum(axis=1)),
    }


def _errors(target: Target, predicted: Floats) -> dict[str, Influenced]:
    """Several outputs are averaged, as in scikit-learn."""
    values, share, variance = observed(target), entry_shares(target), variances(target)
    error = np.abs(predicted - values)
    spread = (values - (values * share).sum(axis=0)) ** 2
    mae, mse = (error * share).sum(axis=0), (error**2 * share).sum(axis=0)
    rmse = np.sqrt(mse)
    found = {
        "r2": (1 - mse / variance, (mse * spread / variance - error**2) / variance),
        "rmse": (rmse, (error**2 - mse) / np.where(rmse > 0, 2 * rmse, 1.0)),
        "mae": (mae, error - mae),
    }
    return {name: (v.mean(), (pull * share).mean(axis=1)) for name, (v, pull) in found.items()}
