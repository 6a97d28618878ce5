"""Lets `set_params`, and so a grid search, reach kernels that are held in a list or a dict."""

from collections.abc import Mapping
from typing import Any, Self

from sklearn.base import BaseEstimator

from mkl.errors import InputError


class HoldsKernels(BaseEstimator):
    """Takes `kernels__0__gamma` for a list of kernels, and `kernels__rna__gamma` for a dict."""

    kernels: Any

    def set_params(self, **params: Any) -> Self:
        nested = {key: params.pop(key) for key in list(params) if key.startswith("kernels__")}
        super().set_params(**params)
        for key, value in nested.items():
            _assign(self.kernels, key.removeprefix("kernels__"), value, key)
        return self


def _assign(held: Any, path: str, value: Any, key: str) -> None:
    if isinstance(held, BaseEstimator):
        held.set_params(**{path: value})
        return
    pairs = enumerate(held) if isinstance(held, list | tuple) else ()
    members = {
        str(k): member for k, member in (held.items() if isinstance(held, Mapping) else pairs)
    }
    name, _, rest = path.partition("__")
    if name not in members or not rest:
        raise InputError(
            f"{key} is no parameter of a kernel; give kernels as objects, such as Gaussian(), and "
            "write kernels__POSITION__gamma for a list or kernels__NAME__gamma for a dict"
        )
    _assign(members[name], rest, value, key)
