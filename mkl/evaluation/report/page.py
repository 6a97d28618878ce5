"""One HTML page that needs no other file. Every value is escaped, and pictures are inert images."""

import base64
import io
import warnings
from collections import Counter
from collections.abc import Callable
from typing import TypeAlias

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mkl.evaluation import features, wording
from mkl.evaluation.files import check_report
from mkl.evaluation.report import plots
from mkl.evaluation.results import METHODS, METRICS, WITHOUT_KERNELS, Results
from mkl.io.writing import atomic_write
from mkl.path_types import PathLike, Paths
from mkl.plain import plain
from mkl.wording import as_text

Drawing: TypeAlias = Callable[[Results, Axes], Axes]

# Text stays text, so that the browser finds a font for any script.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "mkl", "font.size": 10, "axes.edgecolor": "0.4"}
_WIDTH = 5.0  # inches
_MOST_FEATURES = 20


def write_report(found: Results, path: PathLike, inputs: Paths = ()) -> None:
    """Write the page. Only an earlier report is replaced, and none of the `inputs`."""
    check_report(path, inputs)
    page = render(found).encode(errors="xmlcharrefreplace")
    with atomic_write(path, inputs) as file:
        file.write(page)


def render(found: Results) -> str:
    """The page, as text."""
    loader = PackageLoader("mkl.evaluation.report", "")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"number": wording.number, "interval": wording.interval}
    classes = found.target.classes
    return environment.get_template("page.html").render(
        found=found,
        design=wording.design(found),
        methods=METHODS,
        metrics=METRICS,
        classes=[] if classes is None else [as_text(name) for name in plain(classes)],
        kernels=[(i + 1, found.kernels[i]) for i in plots.heaviest(found)],
        views=wording.shown_views(found),
        on_views=wording.on_views(found),
        on_shares=wording.ON_SHARES,
        features=features.as_table(found.features, found.target, _MOST_FEATURES),
        on_features=features.MEANING,
        most=plots.MOST_NAMED,
        most_views=plots.MOST_VIEWS,
        chosen=_chosen(found),
        settings={key: value for key, value in plain(found.settings).items() if value},
        pictures=_pictures(found),
    )


def _chosen(found: Results) -> dict[str, str]:
    """For each method, the values of C that the splits chose, and how often."""
    chosen = {}
    for method in (name for name in found.scores if name not in WITHOUT_KERNELS):
        tuned = [outcome.methods[method] for outcome in found.outcomes]
        counts = Counter(_spelled(one.C) for one in tuned)
        chosen[method] = ", ".join(f"{C} ({count}×)" for C, count in counts.most_common(6))
        if len(counts) > 6:
            chosen[method] += ", …"
    return chosen


def _spelled(C: object) -> str:
    if C is None:
        return "none"
    return f"{C:.3g}" if isinstance(C, float) else "learned"


def _pictures(found: Results) -> dict[str, str]:
    bars = min(len(found.names), plots.MOST_NAMED)
    heights: dict[Drawing, float] = {
        plots.scores: 1.0 + 0.45 * len(found.scores),
        plots.shares: max(2.8, 1.0 + 0.19 * bars),
        plots.alignments: 2.8 if len(found.names) <= plots.MOST_NAMED else 4.0,
        plots.samples: 3.4,
    }
    if found.risk_groups:
        heights[plots.kaplan_meier] = 3.4
    elif found.target.classes is None:
        heights[plots.residuals] = 3.4
    elif "auc" in found.scores["learned"]:
        heights[plots.roc] = 3.4
    if found.settings["views"]:
        heights[plots.views] = 1.5 + 0.28 * min(len(found.views), plots.MOST_VIEWS)
    if found.null:
        heights[plots.permutations] = 2.8
    return {draw.__name__: _image(draw, found, height) for draw, height in heights.items()}


def _image(draw: Drawing, found: Results, height: float) -> str:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, svg = Figure((_WIDTH, height), layout="constrained"), io.BytesIO()
        draw(found, figure.subplots())
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", dpi=200, metadata=unsigned)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
