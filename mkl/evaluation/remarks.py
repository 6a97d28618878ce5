"""What a reader must know before quoting the scores."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mkl.arrays import Array
from mkl.evaluation.fold import Outcome
from mkl.evaluation.planning import Plan
from mkl.evaluation.splits import is_drawn, unsplittable
from mkl.evaluation.study import Study

METHODS = {
    "learned": "learned kernel",
    "average": "average kernel",
    "best_single": "best single kernel",
}

ONE_KERNEL = (
    "there is one kernel; if it was combined or chosen with the help of these labels, as mkl learn "
    "does, no score here is held out: evaluate the original kernels instead"
)


def on_the_splits(plan: Plan, twins: Array, ids: Sequence[str]) -> Iterator[str]:
    truth, splits = plan.truth, plan.splits
    unit = "group" if plan.grouped else "sample"
    if is_drawn(plan.folds):
        for lonely in unsplittable(truth, plan.units)[0]:
            yield (
                f"{truth.describe(lonely)} has only one {unit}, which cross-validation cannot "
                f"split: that {unit} is always in training, and the scores leave it out"
            )
    crossing = np.zeros(len(twins), bool)
    for split in splits:
        crossing |= np.isin(twins[:, 0], split.test) & np.isin(twins[:, 1], split.train)
    if crossing.any():
        one, other = twins[crossing][0]
        yield (
            f"at least {len(np.unique(twins[crossing, 0])):,} tested samples have near-duplicates "
            f'in their training folds (such as "{ids[one]}" and "{ids[other]}"); if these come '
            "from one subject, the scores are too high: keep them together with groups (--groups)"
        )
    if unlabelled := len(truth) - len(truth.labelled):
        yield f"unlabelled samples ({unlabelled:,}) take part in training, and are never scored"
    if len(splits) == 1:
        yield (
            f"with one split, the intervals are over its test {unit}s, and leave out the luck of "
            "the training set"
        )


def on_the_tuning(study: Study, outcomes: Sequence[Outcome]) -> Iterator[str]:
    count = len(outcomes)
    for method in outcomes[0].methods:
        if study.steps == 1 or (method == "learned" and study.untuned):
            continue
        steps = [outcome.methods[method].step for outcome in outcomes]
        ends = {"smallest": steps.count(0), "largest": steps.count(study.steps - 1)}
        if at := " and ".join(f"{end} in {n}" for end, n in ends.items() if n):
            advice = "; a wider grid may do better" * (3 * max(ends.values()) > count)
            yield (
                f"the best C of the {METHODS[method]} was at the edge of its grid: the {at} of "
                f"{count} splits{advice}"
            )
    if len(study.ps) > 1:
        chosen = [outcome.methods["learned"].p for outcome in outcomes]
        for p in {study.ps[0], study.ps[-1]} - {1, math.inf}:  # there is nothing beyond those
            if p in chosen:
                yield (
                    f"the best p was at the edge of its grid, {p:g}, in {chosen.count(p)} of "
                    f"{count} splits"
                )
    inner = sum(outcome.unconverged for outcome in outcomes)
    final = sum(outcome.gap > study.options["tol"] for outcome in outcomes)
    if inner or final:
        yield f"{final} final and {inner} inner fits stopped before their gap reached the tolerance"


def on_the_scores(
    plan: Plan, study: Study, scores: dict[str, float], majority: float, chance: float
) -> Iterator[str]:
    if "auc" not in scores:
        yield (
            "there is no AUC, because most test folds hold one class, and the scores of different "
            "folds are not on one scale"
        )
    if "auc" not in scores and scores["balanced_accuracy"] < chance:
        yield (
            "leaving samples out makes their class rarer in training, so without a signal the "
            "scores fall below chance; that is no evidence of anything"
        )
    unweighted = study.options["class_weight"] is None and plan.truth.weight is None
    if majority > 2 / 3 and unweighted and scores["accuracy"] > scores["balanced_accuracy"] + 0.1:
        yield (
            f"always naming the largest class is right {majority:.0%} of the time, so read the "
            "balanced accuracy; balanced class weights (--class-weight balanced) may raise it"
        )
