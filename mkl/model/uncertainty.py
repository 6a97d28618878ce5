"""The standard deviations of a likelihood's predictions, worked out on request."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.bands import even_slices
from mkl.data import Dataset, Target
from mkl.data.absence import presence
from mkl.errors import InputError
from mkl.kernels.stacks.base import Stack
from mkl.kernels.stacks.deconfounded import Removal
from mkl.kernels.stacks.factored import FactoredStack
from mkl.kernels.stacks.stored import StoredStack
from mkl.likelihood.prediction import Posterior
from mkl.likelihood.regression import Regression
from mkl.memory import has_room
from mkl.model.kernel_map import KernelMap
from mkl.model.predictor import Predictor, used_kernels
from mkl.numerics.basis import Basis
from mkl.threads import own_threads

MOST_SAVED = 100_000_000  # bytes of kernels in a model file
_CHUNK = 1 << 22  # numbers of a block or of factors that are worked on at a time
_DRAWS = 16  # of an absent view
_PREFIX = "uncertainty_"
_SAVED = ("mu", "noise", "weights", "spread", "design", "constants", "mixing")

# The variances of some samples' signals, from the posterior at a row of `mu`, and its number.
Variances = Callable[[Posterior, int], Iterator[Floats]]


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """What the errors of T outputs depend on. They have G sets of components: one, or one each.

    Attributes
    ----------
    mu : ndarray of shape (G, m)
    noise : ndarray of shape (G,)
    weights : ndarray of shape (T, N)
        Those of the training samples, which are 0 where an output is not known.
    spread : ndarray of shape (T,)
        What takes each output to the units of y.
    design : ndarray of shape (N, p)
        The training samples' covariates.
    confounders : Basis or None
    constants : ndarray of shape (m,)
        Each kernel's training diagonal, before any centring, if that is constant; or else NaN.
    stack : Stack or None
        k kernels on the training samples, before confounders are removed. None if they can be
        computed from tables, or were too large to keep.
    mixing : ndarray of shape (G, k)
        The weights on `stack` that give each K(μ).
    """

    mu: Floats
    noise: Floats
    weights: Floats
    spread: Floats
    design: Floats
    confounders: Basis | None
    constants: Floats
    stack: Stack | None
    mixing: Floats

    @classmethod
    def of(
        cls, stack: Stack, theta: Floats, labels: Target, spread: Floats, kernels: KernelMap
    ) -> "Uncertainty":
        """From the stack that was fitted, its (G, m + 1) components, and the map that made it."""
        mu, removal = theta[:, :-1], stack.removal
        source = removal.source if removal else stack
        constants = np.full(len(source), np.nan)
        if kernels.layout.names:
            constants = kernels.constant_diagonals(source.diagonals)
        basis = removal.basis if removal else None
        return cls(
            mu, theta[:, -1], labels.weights, spread, labels.design, basis, constants, source, mu
        )

    def detached(self, kernels: KernelMap) -> "Uncertainty":
        """With as few matrices as will do, and none of the user's own."""
        stack, used = self.stack, used_kernels(self.mu)
        if stack is None or kernels.only_tables:
            return replace(self, stack=None)
        if isinstance(stack, FactoredStack):
            return self
        if len(self.mu) <= len(used):
            rows, mixing = self.mu, np.eye(len(self.mu))
        else:
            rows, mixing = np.eye(len(stack))[used], self.mu[:, used]
        if not has_room(8 * len(rows) * stack.size**2, 1 / 4):
            return replace(self, stack=None)
        with own_threads():
            return replace(self, stack=_stored([stack.matrix(mu) for mu in rows]), mixing=mixing)

    def of_own(self, kernels: KernelMap, rows: Indices) -> Floats:
        """(len(rows), T): the standard deviations of new observations of training samples."""
        stack = self._source(kernels)
        if self.confounders:
            stack = Removal(stack, self.confounders).cleaned()

        def variances(posterior: Posterior, _: int) -> Iterator[Floats]:
            if isinstance(stack, FactoredStack):
                for some in _bands(rows, stack.Z.shape[1]):
                    yield posterior.from_factors(stack.Z[some].astype(float), self.design[some])
                return
            K = posterior.kernel.block(np.arange(stack.size))
            for some in _bands(rows, stack.size):
                yield posterior.from_similarities(K[some], K[some, some], self.design[some])

        return self._deviations(stack, len(rows), variances)

    def of_new(self, kernels: KernelMap, new: Dataset, machine: Predictor) -> Floats:
        """(n, T): those of observations of new samples, which are aligned with `kernels`.

        An absent view adds the variance of the machine's scores over donors that may stand for it.
        """
        found = self._of_complete(kernels, kernels.filled(new))
        if new.fills and len(rows := np.flatnonzero(~presence(new).all(axis=1))):
            scorer, some = kernels.scorer(machine), new.some(rows)
            scores = [scorer(kernels.filled(some, (k + 0.5) / _DRAWS)) for k in range(_DRAWS)]
            found[rows] = np.hypot(found[rows], np.std(scores, axis=0, ddof=1))
        return found

    def _of_complete(self, kernels: KernelMap, new: Dataset) -> Floats:
        stack = self._source(kernels)
        removal = Removal(stack, self.confounders) if self.confounders else None
        approximate = kernels.features and kernels.features.n_features
        variances = self._from_factors if approximate else self._from_blocks
        cleaned = removal.cleaned() if removal else stack
        return self._deviations(cleaned, len(new), partial(variances, kernels, new, removal))

    def state(self) -> dict[str, Array]:
        """Arrays for a model file. Kernels past `MOST_SAVED` bytes are left out."""
        arrays, stack = {name: getattr(self, name) for name in _SAVED}, self.stack
        if self.confounders:
            arrays |= {f"basis_{name}": value for name, value in vars(self.confounders).items()}
        if isinstance(stack, FactoredStack):
            if stack.Z.nbytes <= MOST_SAVED:
                arrays |= {"factors": stack.Z, "sizes": stack.sizes}
        elif stack is not None and 4 * len(stack) * stack.size * (stack.size + 1) <= MOST_SAVED:
            lower = np.tri(stack.size, dtype=bool)
            arrays["triangles"] = np.array([stack.kernel(i)[lower] for i in range(len(stack))])
        return {_PREFIX + name: value for name, value in arrays.items()}

    @classmethod
    def from_state(cls, arrays: Mapping[str, Array], machine: Predictor) -> "Uncertainty | None":
        """The inverse of `state`. `arrays` may hold other things too."""
        own = {key.removeprefix(_PREFIX): arrays[key] for key in arrays if key.startswith(_PREFIX)}
        if not own:
            return None
        (T, m), N = machine.mu.shape, len(machine.labelled)
        _require_consistent(own, T, m, N)
        stack: Stack | None = None
        if "factors" in own:
            stack = FactoredStack(own["factors"], own["sizes"])
        elif "triangles" in own:
            stack = _stored([_symmetric(triangle, N) for triangle in own["triangles"]])
        basis = None
        if "basis_Q" in own:
            basis = Basis(*(own[f"basis_{field.name}"] for field in fields(Basis)))
        return cls(**{name: own[name] for name in _SAVED}, confounders=basis, stack=stack)

    def _source(self, kernels: KernelMap) -> Stack:
        if self.stack is not None:
            return self.stack
        if (features := kernels.features) and kernels.only_tables:
            from mkl.kernels.stacks.computed import ComputedStack  # which loads scikit-learn

            features.require_unchanged()
            if features.n_features or len(self.mu) > 1:
                return features.stack()
            return ComputedStack(features.bank, features.rows)  # only the kernels with weight
        raise InputError(
            "standard deviations need the learned kernel, which this model does not hold, as it is "
            f"too large (a file takes {MOST_SAVED // 10**6} MB); learn with these samples "
            "unlabelled and pass --predictions, or use the fit that mkl.learn returns"
        )

    def _deviations(self, stack: Stack, count: int, variances: Variances) -> Floats:
        """Outputs with the same components and the same samples share a factorisation."""
        alike = defaultdict(list)
        for t, weights in enumerate(self.weights):
            alike[min(t, len(self.mu) - 1), weights.tobytes()].append(t)
        X = np.vstack([np.ones(stack.size), self.design.T])
        found = np.zeros((count, len(self.weights)))
        for (g, _), outputs in alike.items():
            weights, noise = self.weights[outputs[0]], self.noise[g]
            if not noise:  # a constant output
                continue
            rows = np.flatnonzero(weights)
            regression = Regression(stack, rows, weights[rows], X[:, rows])
            with own_threads():
                signal = np.concatenate(
                    [*variances(Posterior(regression, self.mixing[g], noise), g)]
                )
            found[:, outputs] = np.sqrt(np.maximum(signal, 0) + noise)[:, None]
        return found * self.spread

    def _from_blocks(
        self,
        kernels: KernelMap,
        new: Dataset,
        removal: Removal | None,
        posterior: Posterior,
        g: int,
    ) -> Iterator[Floats]:
        design, confounders = _designs(kernels, new)
        for rows, block, own in kernels.similarities(self.mu[g], new, self.constants):
            given = own
            if removal:
                block, own = removal.similarities(self.mixing[g], block, own, confounders[rows])
            variances = posterior.from_similarities(block, own, design[rows])
            if (variances + self.noise[g] < -0.01 * np.abs(given)).any():
                raise InputError(
                    "some new samples are less similar to themselves than their blocks allow; give "
                    '"diagonals" of the same kernels, on the same scale and in the same order'
                )
            yield variances

    def _from_factors(
        self,
        kernels: KernelMap,
        new: Dataset,
        removal: Removal | None,
        posterior: Posterior,
        _: int,
    ) -> Iterator[Floats]:
        assert kernels.features is not None
        design, confounders = _designs(kernels, new)
        for rows, Z in kernels.features.factors(new.tables):
            own = removal.factors(Z, confounders[rows]) if removal else Z
            yield posterior.from_factors(own, design[rows])


def no_uncertainty() -> InputError:
    """The refusal of a fit or a model that has none."""
    return InputError(
        "only the likelihood's own predictions of measurements have standard deviations; learn "
        'with criterion="likelihood" and no other machine, on a y that is read as values'
    )


def _designs(kernels: KernelMap, new: Dataset) -> tuple[Floats, Floats]:
    """Those of the new samples' covariates and confounders."""
    found = {
        role: one.encode(new.side_columns[role]) for role, one in kernels.layout.encodings.items()
    }
    none = np.zeros((len(new), 0))
    return found.get("covariates", none), found.get("confounders", none)


def _bands(rows: Indices, width: int) -> list[Indices]:
    return [rows[band] for band in even_slices(len(rows), max(_CHUNK // width, 1))]


def _stored(matrices: list[Floats]) -> StoredStack:
    return StoredStack(matrices, [str(i) for i in range(len(matrices))])


def _symmetric(triangle: Floats, size: int) -> Floats:
    K, lower = np.empty((size, size)), np.tri(size, dtype=bool)
    K[lower] = triangle
    K.T[lower] = triangle
    return K


def _require_consistent(arrays: Mapping[str, Array], T: int, m: int, N: int) -> None:
    G = T if len(arrays["mu"]) > 1 else 1
    k = arrays["mixing"].shape[-1]
    expected = {
        "mu": (G, m),
        "noise": (G,),
        "weights": (T, N),
        "spread": (T,),
        "design": (N, arrays["design"].shape[-1]),
        "constants": (m,),
        "mixing": (G, k),
        "triangles": (k, N * (N + 1) // 2),
        "sizes": (k,),
    }
    for key in expected.keys() & arrays.keys():
        if arrays[key].shape != expected[key]:
            raise ValueError(f"{_PREFIX}{key} has shape {arrays[key].shape}")
        if key != "constants" and not np.isfinite(arrays[key]).all():
            raise ValueError(f"{_PREFIX}{key} is not finite")
