"""A fit in words and as JSON."""

from collections.abc import Sequence

import numpy as np

from mkl.arrays import Floats
from mkl.cli.terminal import more, table
from mkl.cli.variance import Report
from mkl.data import Target
from mkl.formulations.registry import CRITERIA
from mkl.model.importance import Importances, direction_title, label, signs_as_text
from mkl.model.model import Model
from mkl.model.record import FIT_FIELDS
from mkl.model.view_shares import members, summed, worth_showing
from mkl.plain import Plain
from mkl.wording import as_text, counted

_MOST_KERNELS = 15
_MOST_COLUMNS = 5
_MOST_CLASSES = 12
_MOST_OUTPUTS = 4
_IDLE_AT_ZERO = ("pull", "target", "shrinkage", "exact", "seed")
_NEGLIGIBLE = 5e-5  # a share that shows as 0.00%


def output_names(model: Model) -> list[str]:
    """A name for each score of a sample: its class, or else its number from 1."""
    machine = model.machine
    if machine.kind == "multiclass" and machine.classes is not None:
        return list(map(as_text, machine.classes.tolist()))
    return [str(t + 1) for t in range(len(machine.coef))]


def fit_fields(model: Model, labels: Target) -> dict[str, object]:
    return {key: getattr(model, key) for key in (*FIT_FIELDS, "certified")} | {
        "tol": model.options["tol"],
        "views": summed(model.share, _views(model)),
        "effects": model.effects,
        **variance_fields(model),
        "relevances": model.relevances,
        "options": model.options,
        "samples": len(labels),
        "labelled": int(labels.labelled.sum()),
        "class_counts": class_counts(labels),
        **({"events": _events(labels)} if labels.kind == "survival" else {}),
    }


def variance_fields(model: Model) -> dict[str, object]:
    """None, unless the criterion estimates variance components."""
    if not (report := Report.of(model)):
        return {}
    named = {key: getattr(model, key) for key in ("mu_se", "noise", "log_likelihood")}
    return named | {"variance": report.fields()}


def heading(model: Model, labels: Target) -> list[str]:
    size, labelled = len(labels), int(labels.labelled.sum())
    line = f"{counted(len(model.kernels.names), 'kernel')} on {counted(size, 'sample')}"
    if labelled < size:
        line += f", {labelled:,} of them labelled"
    if labels.kind == "survival":
        events = _events(labels)
        return [line, f"Survival: {counted(events, 'event')}, {labelled - events:,} censored"]
    title = f"Entries of {len(labels.targets)} labels" if labels.kind == "multilabel" else "Classes"
    return [line, *classes_line(class_counts(labels), title)]


def _events(labels: Target) -> int:
    return int(labels.membership[:, 1].sum())


def class_counts(labels: Target) -> dict[str, int]:
    return {as_text(name): count for name, count in labels.counts().items()}


def classes_line(counts: dict[str, int], title: str = "Classes") -> list[str]:
    shown = [f"{name} ({count:,})" for name, count in counts.items()][:_MOST_CLASSES]
    rest = f" and {len(counts) - len(shown)} more" if len(shown) < len(counts) else ""
    return [f"{title}: {', '.join(shown)}{rest}"] if counts else []


def fit_lines(model: Model, labels: Target) -> list[str]:
    options = model.options
    lines = [f"Criterion: {_choice(options['criterion'])}"]
    if not model.variance:
        lines.append(f"Weights: {_choice(options['weights'])}")
    if options["machine"] != options["criterion"]:
        name = {"margin": "SVM", "fisher": "Fisher discriminant"}.get(options["machine"]["name"])
        lines.append(f"Machine: {_choice(options['machine'], name)}")
    if report := Report.of(model):
        titled = len(labels.columns) == len(labels.targets)
        return [*lines, "", *report.lines(labels.columns if titled else output_names(model))]
    lines += [
        "",
        *weight_table(model),
        "",
        *view_table([model]),
        *effect_table(model),
        verdict(model),
    ]
    if model.C is not None and options["criterion"].get("C") in ("learn", "scale"):
        learned = options["criterion"]["C"] == "learn"
        lines.append(f"{'Learned C' if learned else 'C, in the units of y'}: {_numbers(model.C)}")
    if model.margin is not None:
        lines.append(f"Margin (gamma): {_numbers(model.margin)}")
    return lines


def feature_table(found: Importances | None, model: Model) -> list[str]:
    """The leading features, after a blank line."""
    records = found.records(_MOST_COLUMNS) if found and len(found.names) > 1 else []
    rows = [
        (label(one["view"], one["name"]), f"{one['importance']:#.3g}", signs_as_text(one["sign"]))
        for one in records
        if one["importance"]
    ]
    if not (found and rows):
        return []
    lines = table(("feature", "importance", direction_title(model.machine)), rows)
    return ["", *lines, *more(len(found.names) - len(rows))]


def verdict(model: Model) -> str:
    state = "converged" if model.converged else f"NOT converged to {model.options['tol']:g}"
    how = f"({model.solver}, {counted(model.iterations, 'step')})"
    if model.gap is None:
        return (
            f"Objective {model.objective:.6g}: {state} {how}. This criterion has no bound, so "
            "better weights may exist."
        )
    return f"Objective {model.objective:.6g}, gap {model.gap:.1e}: {state} {how}"


def weight_table(model: Model) -> list[str]:
    """Every kernel if there are few, and otherwise those with the largest shares."""
    if model.mu.ndim == 2:
        return _table_by_class(model)
    shown = _leading(model.share, _MOST_KERNELS)
    rows = [(model.names[i], float(model.mu[i]) + 0.0, _percent(model.share[i])) for i in shown]
    return table(("kernel", "mu", "share"), rows) + _rest(np.delete(model.share, shown))


def view_table(models: Sequence[Model]) -> list[str]:
    """A column for each model, and then a blank line. Shares by class are averaged."""
    first, views = models[0], _views(models[0])
    if not worth_showing(len(views), len(first.names)):
        return []
    means = np.array([np.atleast_2d(model.share).mean(axis=0) for model in models])
    shares = summed(means, views)
    shown = sorted(views, key=lambda view: -np.abs(shares[view]).max())[:_MOST_KERNELS]
    rows = [(view, len(views[view]), *map(_percent, shares[view])) for view in shown]
    title = "share" if first.share.ndim == 1 else "mean share"
    titles = [title] if len(models) == 1 else [" = ".join(_tuned(model)) for model in models]
    return [*table(("view", "kernels", *titles), rows), *more(len(views) - len(shown)), ""]


def effect_table(model: Model) -> list[str]:
    """The covariates' effects on the first few scores, and then a blank line."""
    if not (effects := model.effects):
        return []
    outputs = output_names(model)[:_MOST_OUTPUTS]
    titles = ["effect"] if len(outputs) == 1 else [f"effect on {name}" for name in outputs]
    rows = [(name, *np.ravel(own)[:_MOST_OUTPUTS].tolist()) for name, own in effects.items()]
    if model.machine.kind == "survival":
        titles.append("hazard ratio")
        rows = [(name, effect, float(np.exp(min(effect, 700)))) for name, effect in rows]
    lines = table(("covariate", *titles), rows[:_MOST_KERNELS])
    if len(rows) > _MOST_KERNELS or len(model.machine.coef) > _MOST_OUTPUTS:
        lines.append("... and more, which --json lists")
    return [*lines, ""]


def _views(model: Model) -> dict[str, list[int]]:
    return members(model.names, model.kernels.views)


def _tuned(model: Model) -> tuple[str, str]:
    """The name and the value of the option that a path varies."""
    criterion = model.options["criterion"]
    name = CRITERIA[criterion["name"]].tuned or "C"
    return name, f"{criterion[name]:g}" if isinstance(criterion[name], float) else criterion[name]


def path_table(models: Sequence[Model]) -> list[str]:
    rows = []
    for model in models:
        share = np.atleast_2d(model.share).mean(axis=0)
        top = np.argsort(-np.abs(share), kind="stable")[:2]
        leading = ", ".join(f"{model.names[i]} {share[i]:.0%}" for i in top if share[i])
        used = int((np.abs(share) >= _NEGLIGIBLE).sum())
        gap = "-" if model.gap is None else f"{model.gap:.1e}"
        state = "" if model.converged else " (NOT converged)"
        rows.append((_tuned(model)[1], f"{model.objective:.6g}", gap + state, used, leading))
    header = (_tuned(models[0])[0], "objective", "gap", "kernels used", "largest shares")
    return table(header, rows, left=5)


def _table_by_class(model: Model) -> list[str]:
    outputs = output_names(model)
    most, rows = max(2, 24 // len(outputs)), []
    for name, mu, share in list(zip(outputs, model.mu, model.share, strict=True))[:_MOST_CLASSES]:
        shown = _leading(share, most)
        rows += [(name, model.names[i], float(mu[i]) + 0.0, _percent(share[i])) for i in shown]
    lines = table(("for", "kernel", "mu", "share"), rows, left=2)
    return lines + more(model.mu.size - len(rows), noun="weight")


def _leading(share: Floats, most: int) -> list[int]:
    if len(share) <= most:
        return list(range(len(share)))
    order = np.argsort(-np.abs(share), kind="stable")[:most]
    return [int(i) for i in order if abs(share[i]) >= _NEGLIGIBLE] or [int(order[0])]


def _rest(share: Floats) -> list[str]:
    if not len(share):
        return []
    zeros = int((share == 0).sum())
    line = f"... and {len(share):,} more with {_percent(share.sum())} between them"
    return [f"{line}, {zeros:,} of them at weight 0" if zeros else line]


def _percent(share: float) -> str:
    return f"{round(share, 4) + 0.0:.2%}"


def _choice(options: dict[str, Plain], name: str | None = None) -> str:
    """Such as "margin, C = 1, loss = hinge", without the options that are not in play."""
    parts = [name or options["name"]]
    for key, value in options.items():
        idle = value in (None, "auto") or (key in _IDLE_AT_ZERO and not value)
        if key != "name" and not idle:
            parts.append(f"{key} = {f'{value:g}' if isinstance(value, float) else value}")
    return ", ".join(parts)


def _numbers(values: float | Floats) -> str:
    return ", ".join(f"{value:.4g}" for value in np.atleast_1d(values))
