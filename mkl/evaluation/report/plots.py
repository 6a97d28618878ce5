"""The report's pictures. Each draws an `Evaluation` on `ax`, or on a new figure, and returns it.

Names come from users, so no text here is read as mathematics.
"""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mkl.arrays import Floats
from mkl.data import Target
from mkl.errors import InputError
from mkl.evaluation import metrics, wording
from mkl.evaluation.overview import Picture
from mkl.evaluation.results import METHODS, METRICS, Results
from mkl.plain import plain
from mkl.wording import as_text, counted

Style: TypeAlias = dict[str, Any]  # keywords for Matplotlib

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#444444")
_COLOURS = dict(zip(METHODS, _PALETTE, strict=False))
_RISK_COLOURS = {"low": _PALETTE[0], "middle": "#777777", "high": _PALETTE[5]}
_LITERAL: Style = {"parse_math": False, "usetex": False}
_RULE: Style = {"color": "0.55", "linewidth": 0.8, "linestyle": "--", "zorder": 0}
MOST_NAMED, MOST_VIEWS = 20, 10
_MOST_CLASSES, _MOST_VECTOR_POINTS, _LONGEST = 28, 1000, 28
_MOST_TICKS = 200


def scores(found: Results, ax: Axes | None = None) -> Axes:
    """Each method's main metric, with its 95% interval.

    Parameters
    ----------
    found : Evaluation
        What `mkl.evaluate` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The axes are returned.
    """
    ax, methods = _axes(ax), list(found.intervals)
    for row, method in enumerate(methods):
        own = found.intervals[method][found.metric]
        ax.plot([own.low, own.high], [row, row], color=_COLOURS[method], linewidth=2.5)
        ax.plot(own.mean, row, "o", color=_COLOURS[method], markersize=8, clip_on=False)
        above: Style = {"xytext": (0, 8), "textcoords": "offset points", "ha": "center"}
        ax.annotate(f"{own.mean:.3f}", (own.mean, row), **above)
    low, high = ax.get_xlim()
    if low - (high - low) < found.chance:
        ax.axvline(found.chance, **_RULE)
        ax.text(found.chance, -0.7, " chance", color="0.4", va="top", fontsize="small")
    ax.set_yticks(range(len(methods)), [METHODS[m].removesuffix(" kernel") for m in methods])
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.set(ylim=(len(methods) - 0.5, -0.7), xlabel=f"{METRICS[found.metric]}, with 95% interval")
    return ax


def views(found: Results, ax: Axes | None = None, most: int = MOST_VIEWS) -> Axes:
    """For the first `most` views: the score alone with its interval, and that of the others.

    Parameters
    ----------
    found : Evaluation
        What `mkl.evaluate` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The axes are returned.
    most : int
        How many views to show.
    """
    if not found.settings["views"]:
        raise InputError("no view was scored by itself; evaluate several, with views=True")
    ax, shown = _axes(ax), wording.shown_views(found)[:most]
    whole, unknown = found.scores["learned"][found.metric], metrics.Estimate(*[np.nan] * 3)
    rows = np.arange(len(shown))
    alone = np.array([astuple(view.alone or unknown) for view in shown])
    without = whole + np.array([astuple(view.drop or unknown) for view in shown])
    for title, own, shift, colour, marker in (
        ("the view alone", alone, -0.17, _PALETTE[0], "o"),
        ("all but the view", without, 0.17, _PALETTE[5], "D"),
    ):
        ax.hlines(rows + shift, own[:, 1], own[:, 2], colour, linewidth=1.5)
        ax.plot(own[:, 0], rows + shift, marker, color=colour, markersize=4.5, label=title)
    ax.axvline(whole, color="0.3", linewidth=0.8, zorder=0, label="all views")
    ax.axvline(found.chance, label="chance", **_RULE)
    names = labels([view.name for view in shown])
    ax.set_yticks(rows, names, fontsize=_size(names), **_LITERAL)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.set(ylim=(len(shown) - 0.5, -0.5), xlabel=f"{METRICS[found.metric]}, with 95% interval")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize="small")
    return ax


def shares(found: Results, ax: Axes | None = None, most: int = MOST_NAMED) -> Axes:
    """The `most` heaviest kernels: a bar for the mean share, and a dot for each split.

    Parameters
    ----------
    found : Evaluation
        What `mkl.evaluate` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The axes are returned.
    most : int
        How many kernels to show.
    """
    ax, order = _axes(ax), heaviest(found)
    values, names = found.shares[:, order[:most]], [found.names[i] for i in order[:most]]
    rows = np.arange(len(names))
    ax.barh(rows, values.mean(axis=0), height=0.7, color="#a8d2ec")
    jitter = np.linspace(-0.22, 0.22, len(values))[:, None] if len(values) > 1 else np.zeros((1, 1))
    ax.plot(values.ravel(), (rows + jitter).ravel(), ".", color=_PALETTE[0], ms=3.5, clip_on=False)
    shown = labels(names)
    if shown != names:  # shortened names can be alike, so add the number that the table has
        shown = [f"{name} ({i + 1})" for name, i in zip(shown, order, strict=False)]
    ax.set_yticks(rows, shown, fontsize=_size(shown), **_LITERAL)
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    title = "share of the learned kernel"
    if len(order) > most:
        rest = found.shares[:, order[most:]].sum(axis=1).mean()
        title += f"\n({len(order) - most:,} others have {rest:.0%})"
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel=title)
    return ax


def alignments(found: Results, ax: Axes | None = None) -> Axes:
    """The centred alignment between each two kernels, in the order of the input.

    Parameters
    ----------
    found : Evaluation
        What `mkl.evaluate` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The axes are returned.
    """
    ax, picture = _axes(ax), _picture(found)
    m = len(picture.names)
    extent = (0.5, m + 0.5, m + 0.5, 0.5)
    # Among many kernels, the colours span what lies off the diagonal, or all would look alike.
    top = 1.0 if m <= MOST_NAMED else max(np.triu(picture.alignments, 1).max(), 0.01)
    image = ax.imshow(picture.alignments, "Blues", vmin=0, vmax=top, extent=extent, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="centred alignment")
    if m <= MOST_NAMED:
        numbers = range(1, m + 1)
        names = [f"{name} ({n})" for name, n in zip(labels(picture.names), numbers, strict=True)]
        size = _size(names) if m <= 12 else "xx-small"
        ax.set_yticks(numbers, names, fontsize=size, **_LITERAL)
        ax.set_xticks(numbers, map(str, numbers), fontsize=size)
    else:
        ax.set(xlabel="kernel number", ylabel="kernel number")
    if m <= 5:
        for (j, k), value in np.ndenumerate(picture.alignments):
            colour = "white" if value > 0.6 else "black"
            ax.text(k + 1, j + 1, f"{value:.2f}", color=colour, ha="center", va="center")
    return ax


def roc(found: Results, ax: Axes | None = None) -> Axes:
    """The mean of the splits' curves, and of each class against the rest if there are several.

    Parameters
    ----------
    found : Evaluation
        What `mkl.evaluate` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The axes are returned.
    """
    if "auc" not in found.scores["learned"]:
        raise InputError("a ROC curve needs test folds with two classes; use fewer folds")
    ax, grid = _axes(ax), np.linspace(0, 1, 201)
    for rank, (method, own) in enumerate(found.scores.items()):
        curves = [
            np.interp(grid, *metrics.roc_curve(inside, score))
            for split, outcome in zip(found.splits, found.outcomes, strict=True)
            for inside, score in metrics.contrasts(
                found.target.take(split.test), outcome.methods[method].scores
            )
        ]
        label = f"{METHODS[method].removesuffix(' kernel')}, AUC {own['auc']:.3f}"
        x, y = np.r_[0, grid], np.r_[0, np.mean(curves, axis=0)]
        ax.plot(x, y, color=_COLOURS[method], label=label, zorder=5 - rank)
    ax.plot([0, 1], [0, 1], **_RULE)
    ax.set(xlabel="false positive rate", ylabel="true positive rate", xlim=(-0.01, 1))
    ax.set_ylim(0, 1.01)
    ax.legend(loc="lower right", frameon=False)
    return ax


def residuals(found: Results, ax: Axes | None = None) -> Axes:
    """Errors against predictions in the first repeat, of the first output if there are several.

    Parameters
    ----------
    found : Evaluation
        What `mkl.evaluate` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The axes are returned.
    """
    if found.target.kind != "values":
        raise InputError("residuals belong to a regression; draw roc or kaplan_meier")
    ax, count = _axes(ax), sum(len(split.test) for split in found.splits if not split.repeat)
    known = np.flatnonzero(found.tested.known[0, :count])
    predicted = found.decided("learned")[known, 0]
    error = found.tested.values[0, known] - predicted
    ax.scatter(predicted, error, color=_PALETTE[0], **_dots(len(known)))
    ax.axhline(0, **_RULE)
    ax.set(xlabel="held-out prediction", ylabel="true value less prediction")
    return ax


def kaplan_meier(found: Results, ax: Axes | None = None) -> Axes:
    """The survival of thirds by held-out risk, in the first repeat. A tick is a censored sample.

    Parameters
    ----------
    found : Evaluation
        What `mkl.evaluate` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The axes are returned.
    """
    if not found.risk_groups:
        raise InputError("Kaplan-Meier curves belong to survival; draw roc or residuals")
    ax = _axes(ax)
    for group in found.risk_groups:
        colour = _RISK_COLOURS[group.name]
        label = f"{group.name} risk: {counted(group.events, 'event')} in {group.samples:,}"
        ax.step(group.times, group.survival, where="post", color=colour, label=label)
        if len(group.censored) <= _MOST_TICKS:
            heights = group.survival[np.searchsorted(group.times, group.censored, "right") - 1]
            ax.plot(group.censored, heights, "|", color=colour, markersize=5, markeredgewidth=0.8)
    ax.set(ylabel="share without the event", xlim=(0, None), ylim=(0, 1.02))
    ax.set_xlabel(labels(found.target.columns or ["time"])[0], **_LITERAL)
    ax.legend(loc="best", frameon=False, fontsize="small")
    return ax


def samples(found: Results, ax: Axes | None = None) -> Axes:
    """Kernel PCA under the mean learned kernel. The weights saw these labels, so it flatters.

    Parameters
    ----------
    found : Evaluation
        What `mkl.evaluate` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The axes are returned.
    """
    ax, picture = _axes(ax), _picture(found)
    target = found.target.take(picture.rows)
    title = "true value" if target.classes is None else ""
    if target.kind == "survival":
        target = replace(target, known=target.known & (target.event > 0))
        title = "event time; grey: censored"
    scatter(ax, picture.coordinates, target, title)
    ax.set(xlabel="first component", ylabel="second component", xticks=[], yticks=[])
    return ax


def permutations(found: Results, ax: Axes | None = None) -> Axes:
    """The scores on shuffled labels, and the real one.

    Parameters
    ----------
    found : Evaluation
        What `mkl.evaluate` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The axes are returned.
    """
    if not found.null:
        raise InputError("no permutation test was run; evaluate with permutations=99")
    ax = _axes(ax)
    ax.hist(found.null, bins="auto", color="0.7", label="shuffled labels")
    real = found.scores["learned"][found.metric]
    ax.axvline(real, color=_PALETTE[0], label=f"real labels, p = {found.p_value:.3g}")
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set(xlabel=METRICS[found.metric], ylabel="permutations")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def scatter(ax: Axes, points: Floats, target: Target, title: str) -> None:
    """(n, 2) points, coloured by the first column of labels: its values, or its commonest classes.

    Samples of other classes or of none are grey.
    """
    (x, y), dots = points.T, _dots(len(points))
    grey: Style = dots | {"color": "0.8", "zorder": 0.5}
    if target.absent or not (known := target.known[0]).any():
        ax.scatter(x, y, color=_PALETTE[0], **dots)
        return
    values, title = target.values[0], labels([title])[0]
    names, counts = np.unique(values[known], return_counts=True)
    many_numbers = target.kind is None and values.dtype.kind in "iuf" and len(names) > _MOST_CLASSES
    if target.classes is None and (target.kind or many_numbers or target.looks_continuous()):
        ax.scatter(x[~known], y[~known], **grey)
        coloured = ax.scatter(x[known], y[known], c=values[known], **dots)
        ax.figure.colorbar(coloured, ax=ax, shrink=0.75).set_label(title, **_LITERAL)
        return
    shown = names[np.sort(np.argsort(-counts, kind="stable")[:_MOST_CLASSES])]
    marks, texts = [], labels([as_text(name) for name in plain(shown)], 18)
    for k, name in enumerate(shown):
        own, shape = known & (values == name), "o^sP"[k // 7]
        marks.append(ax.scatter(x[own], y[own], color=_PALETTE[k % 7], marker=shape, **dots))
    if (rest := ~(known & np.isin(values, shown))).any():
        marks.append(ax.scatter(x[rest], y[rest], **grey))
        texts.append("other" if len(shown) < len(names) else "no label")
    place: Style = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    spacing: Style = {"ncols": 1 + (len(marks) > 14), "handletextpad": 0, "columnspacing": 0.5}
    legend = ax.legend(marks, ["-"] * len(marks), title="-" if title else None, **place, **spacing)
    for text, name in zip([*legend.get_texts(), legend.get_title()], [*texts, title], strict=True):
        text.set(text=name, **_LITERAL)


def heaviest(found: Results) -> list[int]:
    return np.argsort(-np.abs(found.shares).mean(axis=0), kind="stable").tolist()


def labels(names: Sequence[str], longest: int = _LONGEST) -> list[str]:
    """Names on one line, with the middle of long ones left out."""
    half = longest // 2
    printable = ("".join(c if c.isprintable() else " " for c in name) for name in names)
    return [n if len(n) <= longest else f"{n[: half - 1]}…{n[-half:]}" for n in printable]


def _size(names: Sequence[str]) -> str:
    return "medium" if max(map(len, names)) <= 20 else "small"


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _picture(found: Results) -> Picture:
    assert found.picture is not None
    return found.picture


def _dots(count: int) -> Style:
    many = count > _MOST_VECTOR_POINTS
    return {"s": 7 if many else 16, "alpha": 0.75, "linewidths": 0, "rasterized": many}
