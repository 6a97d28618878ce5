"""The model file: a versioned .npz without pickles. docs/models.md states the format."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, get_args

import numpy as np
from numpy.typing import ArrayLike

from mkl.arrays import Array
from mkl.data import Encoding, Layout
from mkl.data.target import Kind
from mkl.errors import InputError
from mkl.formulations.criteria.base import MachineCriterion
from mkl.io.formats.numpy_files import declared_bytes
from mkl.io.paths import damaged, parsing, require_file
from mkl.io.writing import atomic_write
from mkl.kernels.prepared import Prepared
from mkl.likelihood.components import VarianceComponents
from mkl.memory import require_memory
from mkl.model.components import Components
from mkl.model.extent import BlockExtent
from mkl.model.filling import Filling
from mkl.model.fit import Fit
from mkl.model.hazard import Hazard
from mkl.model.kernel_map import KernelMap
from mkl.model.model import Model
from mkl.model.predictor import Predictor, squeezed
from mkl.model.record import FIT_FIELDS
from mkl.model.recording import kernel_map_of, model_of
from mkl.model.samples import Samples
from mkl.model.seen import Checksums
from mkl.model.uncertainty import Uncertainty
from mkl.path_types import PathLike, Paths

if TYPE_CHECKING:
    from mkl.model.view_kernels import ViewKernels

FORMAT = "mkl-sdp model"
VERSION = 2  # Raise it only for a change that an older reader would misread. Read all earlier ones.

Arrays = Mapping[str, Array]


class FittedEstimator(Protocol):
    """One of this package's estimators, after `fit`."""

    model_: Model


def save(
    fit: Fit | Model | FittedEstimator,
    path: PathLike,
    *,
    machine: MachineCriterion | None = None,
    prepared: Prepared | None = None,
    features: "ViewKernels | None" = None,
    inputs: Paths = (),
) -> None:
    """Write a model, so that a failure leaves any earlier file whole.

    The file reveals the training labels, and for a model of tables holds those tables. After the
    likelihood on matrices, it holds the learned kernel.

    Parameters
    ----------
    fit : Fit, Model or fitted estimator
        What to store. An estimator is stored whole, so it needs none of the next three options.
    path : str or Path
        The file, an .npz.
    machine : Criterion, optional
        Another machine to put on a fit's kernel, such as `Fisher(C=1)`.
    prepared : Prepared, optional
        From `Preparation.fit`. Give it whenever a fit's kernels were prepared: the model repeats
        it.
    features : ViewKernels, optional
        What made a fit's kernels. The model then takes tables.
    inputs : path or list of paths, optional
        Files that were read, which must not be written over.

    Examples
    --------
    >>> import mkl
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> mkl.save(mkl.MKLClassifier("gaussian", C=1).fit(X, y), "model.npz")
    >>> mkl.load("model.npz").predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """
    if isinstance(fit, Fit):
        fit = fit if machine is None else fit.handed_to(machine, fit.units, ())
        kernels = fit.model.kernels if fit.model else kernel_map_of(fit, prepared, features)
        model = model_of(fit, fit.predictor, kernels)
    elif machine or prepared or features:
        raise InputError("a model or an estimator is saved as it is; give these with a fit")
    elif isinstance(fit, Model):
        model = fit
    elif isinstance(getattr(fit, "model_", None), Model):
        model = fit.model_
    else:
        raise InputError(
            f"this {type(fit).__name__} cannot be saved here; give a result of mkl.learn or one of "
            "mkl's estimators after fit (of a search, its best_estimator_), or pickle it"
        )
    arrays = _arrays(model)
    with atomic_write(os.path.expanduser(path), inputs) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def load(path: PathLike) -> Model:
    """Read a model that `mkl.save` or `mkl learn` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or Path
        The file. Nothing in it is unpickled or run.

    Returns
    -------
    mkl.io.Model
    """
    path = require_file(os.path.expanduser(path))
    with parsing(path, "model"):
        with open(path, "rb") as file:
            if file.read(2) != b"PK":
                raise _not_a_model(path)
        size = declared_bytes(path)
        with np.load(path, allow_pickle=False) as archive:
            _require_known_format(archive, path)
            require_memory(size, f"reading {path}", "free some memory")
            arrays = dict(archive)
        try:
            return _model(arrays)
        except KeyError as error:
            raise damaged(path, "model", f"it lacks {error}") from error


def _arrays(model: Model) -> dict[str, Array]:
    samples, kernels = model.samples, model.kernels
    arrays: dict[str, ArrayLike | None] = {
        "format": FORMAT,
        "format_version": VERSION,
        **{key: getattr(model, key) for key in FIT_FIELDS},
        "remarks": np.array(model.remarks, str),
        "options": json.dumps(model.options),
        "versions": json.dumps(model.versions),
        "reading": json.dumps(model.reading.state() if model.reading else {}),
        "ids": samples.ids,
        "labelled": samples.labelled,
        "seen": samples.seen,
        "far": samples.far,
        "machine_names": kernels.names,
        "machine_rows": samples.rows,
    }
    if machine := model.predictor:
        arrays["kind"] = machine.kind
        arrays["classes"] = None if machine.classes is None else _unpickled(machine.classes)
        arrays["machine_mu"] = machine.mu
        arrays["machine_coef"] = machine.coef
        arrays["machine_intercept"] = machine.intercept
        arrays["machine_effects"] = machine.effects
        arrays["machine_corrections"] = machine.corrections
        arrays |= machine.components.state() if machine.components else {}
        arrays |= machine.hazard.state() if machine.hazard else {}
        arrays["scores"] = samples.scores
        arrays["predictions"] = _unpickled(machine.decide(squeezed(samples.scores)))
    if encodings := kernels.layout.encodings:
        arrays["encodings"] = json.dumps({role: own.state() for role, own in encodings.items()})
    for estimate in model.variance, model.uncertainty, kernels.filling:
        arrays |= estimate.state() if estimate else {}
    if sums := model.checksums:
        arrays["fingerprint_mu"] = sums.mu
        arrays["fingerprint_probes"] = sums.probes
        arrays["fingerprints"] = sums.values
    if extent := model.block_extent:
        arrays["extent_kernels"] = extent.kernels
        arrays["extent_columns"] = extent.columns
        arrays["extent_sizes"] = extent.sizes
    for key, part in (("preparation", kernels.prepared), ("features", kernels.features)):
        if part:
            values, more = part.state()
            arrays |= {key: json.dumps(values), **more}
    present = {key: np.asarray(value) for key, value in arrays.items() if value is not None}
    return present | {"contents": np.array(sorted(present))}


def _unpickled(values: Array) -> Array:
    """NumPy would pickle objects and strings of variable width."""
    return np.array(values.astype(object).tolist(), str) if values.dtype.hasobject else values


def _not_a_model(path: Path) -> InputError:
    return InputError(f"{path} is not a model; give the .npz that mkl learn -o or mkl.save wrote")


def _require_known_format(archive: Mapping[str, Array], path: Path) -> None:
    if "format" not in archive or archive["format"].tolist() != FORMAT:
        raise _not_a_model(path)
    version = archive["format_version"].item()
    if not isinstance(version, int) or version < 1:
        raise damaged(path, "model", f"its version is {version!r}")
    if version > VERSION:
        raise InputError(
            f"{path} is in model format {version}, and this mkl-sdp reads up to format {VERSION}; "
            "upgrade mkl-sdp"
        )


def _model(stored: Arrays) -> Model:
    from mkl.io.reading import Reading

    if lacking := set(stored["contents"].tolist()).difference(stored):
        raise KeyError(min(lacking))
    arrays = {**_implied(stored), **stored}
    _require_consistent(arrays)
    samples = Samples(
        ids=arrays["ids"].tolist() if "ids" in arrays else None,
        labelled=arrays["labelled"],
        seen=arrays["seen"],
        far=arrays["far"],
        scores=arrays["scores"],
        rows=arrays["machine_rows"],
    )
    checksums, extent = None, None
    if "fingerprints" in arrays:
        checksums = Checksums(
            arrays["fingerprint_mu"], arrays["fingerprint_probes"], arrays["fingerprints"]
        )
    if "extent_sizes" in arrays:
        extent = BlockExtent(
            arrays["extent_kernels"], arrays["extent_columns"], arrays["extent_sizes"]
        )
    kernels = _kernel_map(arrays, samples)
    predictor = _predictor(arrays, samples, kernels) if "kind" in arrays else None
    if extent and not set(extent.kernels) <= set(range(len(kernels.layout.names))):
        raise ValueError("its extent is of other kernels")
    return Model(
        mu=arrays["mu"],
        share=arrays["share"],
        names=arrays["names"].tolist(),
        objective=float(arrays["objective"].item()),
        bound=float(arrays["bound"].item()) if "bound" in arrays else None,
        gap=float(arrays["gap"].item()) if "gap" in arrays else None,
        converged=bool(arrays["converged"].item()),
        solver=str(arrays["solver"].item()),
        iterations=int(arrays["iterations"].item()),
        C=arrays["C"][()] if "C" in arrays else None,
        margin=arrays["margin"][()] if "margin" in arrays else None,
        remarks=arrays["remarks"].tolist(),
        options=dict(json.loads(arrays["options"].item())),
        versions=dict(json.loads(arrays["versions"].item())),
        kernels=kernels.for_machine(predictor),
        predictor=predictor,
        samples=samples,
        checksums=checksums,
        block_extent=extent,
        reading=Reading.from_state(dict(json.loads(arrays["reading"].item()))),
        variance=VarianceComponents.from_state(arrays, arrays["mu"].shape),
        uncertainty=Uncertainty.from_state(arrays, predictor) if predictor else None,
    )


def _implied(stored: Arrays) -> dict[str, Array]:
    """What stands for the arrays that format 1 did not have, or that a transformer has not."""
    size, options = len(stored["labelled"]), dict(json.loads(stored["options"].item()))
    reading = {key: options[key] for key in ("missing", "column") if key in options}
    return {
        "reading": np.array(json.dumps(reading)),
        "far": np.zeros(size, bool),
        "machine_rows": np.arange(size),
        "scores": np.zeros((size, 0)),
    }


def _kernel_map(arrays: Arrays, samples: Samples) -> KernelMap:
    names, size = tuple(arrays["machine_names"].tolist()), len(samples.rows)
    features, prepared, headers, given = None, None, {}, names
    if "features" in arrays:
        from mkl.model.view_kernels import ViewKernels

        about = json.loads(arrays["features"].item())
        features = ViewKernels.from_state(about, arrays)
        headers = {name: table.header for name, table in features.tables.items()}
        given = names[about.get("count", len(names)) :]
        if len(features.fitted_on) != size:
            raise ValueError("its features are of other samples")
    if "preparation" in arrays:
        prepared = Prepared.from_state(json.loads(arrays["preparation"].item()), arrays)
        if (len(prepared.names), prepared.size) != (len(names), size):
            raise ValueError("its preparation is of other kernels")
    ids = samples.ids if given else None
    layout = replace(Layout(headers, given, size, ids), encodings=_encodings(arrays))
    filling = Filling.from_state(arrays, features.tables if features else {}, len(given), size)
    return replace(KernelMap.of(names, layout, features, prepared), filling=filling)


def _encodings(arrays: Arrays) -> dict[str, Encoding]:
    states = json.loads(arrays["encodings"].item()) if "encodings" in arrays else {}
    return {role: Encoding.from_state(state) for role, state in states.items()}


def _predictor(arrays: Arrays, samples: Samples, kernels: KernelMap) -> Predictor:
    components = None
    if arrays["kind"].item() == "components":
        components = Components.from_state(arrays, len(arrays["machine_coef"]))
    return Predictor(
        mu=arrays["machine_mu"],
        coef=arrays["machine_coef"],
        intercept=arrays["machine_intercept"],
        fitted=samples.scores[samples.rows],
        kind=arrays["kind"].item(),
        classes=arrays.get("classes"),
        names=kernels.names,
        labelled=samples.labelled[samples.rows],
        ids=kernels.layout.ids,
        effects=arrays.get("machine_effects"),
        corrections=arrays.get("machine_corrections"),
        encodings=kernels.layout.encodings,
        hazard=Hazard.from_state(arrays) if arrays["kind"] == "survival" else None,
        components=components,
        filling=kernels.filling,
    )


def _require_consistent(arrays: Arrays) -> None:
    """Checksums catch damage in transit. This catches a file that was edited."""
    rows, m = arrays["machine_rows"], len(arrays["machine_names"])
    N, n, T = len(arrays["seen"]), len(rows), len(arrays.get("machine_coef", ()))
    P, k = len(arrays.get("fingerprint_probes", ())), len(arrays.get("extent_kernels", ()))
    weights = (*arrays["mu"].shape[:-1][:1], len(arrays["names"]))
    widths = {role: len(encoding.names) for role, encoding in _encodings(arrays).items()}
    expected: dict[str, tuple[str, tuple[int, ...]]] = {
        "mu": ("f", weights),
        "share": ("f", weights),
        "ids": ("U", (N,)),
        "labelled": ("b", (N,)),
        "seen": ("b", (N,)),
        "far": ("b", (N,)),
        "scores": ("f", (N, T)),
        "machine_names": ("U", (m,)),
        "machine_rows": ("i", (n,)),
        "machine_mu": ("f", (T, m)),
        "machine_coef": ("f", (T, n)),
        "machine_intercept": ("f", (T,)),
        "machine_effects": ("f", (T, widths.get("covariates", 0))),
        "machine_corrections": ("f", (T, widths.get("confounders", 0))),
        "components_explained": ("f", (len(arrays.get("components_explained", ())),)),
        "components_clusters": ("f", (K := len(arrays.get("components_clusters", ())), K + 1)),
        "fingerprint_mu": ("f", (m,)),
        "fingerprint_probes": ("f", (P, n)),
        "fingerprints": ("f", (n, P)),
        "extent_sizes": ("f", (k, 2)),
    }
    for key in expected.keys() & arrays.keys():
        array = arrays[key]
        if (array.dtype.kind, array.shape) != expected[key]:
            raise ValueError(f"{key} is {array.dtype} of shape {array.shape}")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"{key} is not finite")
    for key, count in ("machine_rows", N), ("extent_columns", n):
        if key in arrays and not np.isin(arrays[key], np.arange(count)).all():
            raise ValueError(f"{key} is out of range")
    if "kind" in arrays:
        kind = arrays["kind"].item()
        classes = {"multiclass": (T,), "binary": (2,), "multilabel": (2,)}.get(kind)
        if kind not in get_args(Kind) or (classes and arrays["classes"].shape != classes):
            raise ValueError(f"its classes do not fit the kind {kind!r}")
