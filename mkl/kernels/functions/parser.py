"""Kernels as short strings, such as `gaussian:gamma=0.1`, for the command line and model files.

After the colon come Python-style arguments, in which a bare word is a string, and a kernel is
written `gaussian(gamma=0.1)`. The text is parsed and never evaluated.
"""

import ast
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from mkl.errors import InputError
from mkl.kernels.functions import (
    broad,
    counts,
    families,
    graphs,
    landmarks,
    mixtures,
    sets,
    strings,
    vectors,
)
from mkl.kernels.functions.base import Kernel

_CLASSES: tuple[type[Kernel], ...] = (
    vectors.Linear,
    vectors.Polynomial,
    vectors.Gaussian,
    vectors.Laplacian,
    vectors.Chi2,
    vectors.AdditiveChi2,
    vectors.Intersection,
    counts.CLR,
    counts.BrayCurtis,
    counts.Jaccard,
    strings.Spectrum,
    strings.Positional,
    strings.Substrings,
    strings.TfIdf,
    strings.Categorical,
    mixtures.MixtureFisher,
    mixtures.MixtureP,
    graphs.Diffusion,
    landmarks.Landmarks,
    families.Widths,
    families.PerColumn,
    families.PerGroup,
    sets.PerSet,
    families.Default,
    broad.Broad,
)
_KERNELS = {kind.keyword: kind for kind in _CLASSES}
_ALIASES = {"rbf": "gaussian", "poly": "polynomial", "tf_idf": "tfidf", "braycurtis": "bray_curtis"}
_CONSTANTS = {"true": True, "false": False, "none": None}


def parse_kernel(text: str) -> Kernel:
    """The kernel that a string names. The text is never evaluated.

    Parameters
    ----------
    text : str
        A name, and then optionally a colon and arguments: `widths`, `spectrum:k=5`,
        `widths:9,laplacian` or `per_column:kernel=polynomial(degree=2),columns=[age,'HLA-A']`.

    Returns
    -------
    Kernel

    Examples
    --------
    >>> from mkl.kernels import parse_kernel
    >>> parse_kernel("gaussian:gamma=0.1")
    Gaussian(gamma=0.1)
    """
    name, _, arguments = text.partition(":")
    try:
        call = ast.parse(f"kernel({arguments})", mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            raise SyntaxError
        return _kernel(name, call)
    except InputError:
        raise
    except (SyntaxError, TypeError, ValueError) as error:
        raise InputError(
            f"cannot read the kernel {text!r:.80}; write it like gaussian:gamma=0.1,columns=[0,1], "
            "with quotes around any name that is not a plain word: columns=[G1,'HLA-A']"
        ) from error


def _kernel(name: str, call: ast.Call | None) -> Kernel:
    keyword = name.strip().lower().replace("-", "_")
    kind = _KERNELS.get(_ALIASES.get(keyword, keyword))
    if kind is None:
        raise InputError(f"there is no kernel {name!r:.40}; choose from {', '.join(_KERNELS)}")
    signature = inspect.signature(kind)
    nodes = {str(item.arg): item.value for item in call.keywords} if call else {}
    try:
        bound = signature.bind(*(call.args if call else ()), **nodes)
    except TypeError as error:
        raise InputError(
            f"the {kind.keyword} kernel: {error}; it takes {', '.join(signature.parameters)}"
        ) from error
    return kind(**{key: _value(node, key == "kernel") for key, node in bound.arguments.items()})


def _value(node: Any, is_kernel: bool = False) -> Any:
    match node:
        case ast.Name(id=word) if word.lower() in _CONSTANTS:
            return _CONSTANTS[word.lower()]
        case ast.Name(id=word):
            return _kernel(word, None) if is_kernel else word
        case ast.Call(func=ast.Name(id="slice"), args=bounds):
            return slice(*map(_value, bounds))
        case ast.Call(func=ast.Name(id=word)):
            return _kernel(word, node)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item, is_kernel) for item in items]
        case ast.Dict(keys=keys, values=values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
    return ast.literal_eval(node)


def format_kernel(kernel: Kernel) -> str:
    """The string from which `parse_kernel` rebuilds a kernel exactly.

    Parameters
    ----------
    kernel : Kernel
        Any but one that holds a Python function or a DataFrame.

    Returns
    -------
    str
    """
    arguments = _arguments(kernel)
    return f"{kernel.keyword}:{arguments}" if arguments else kernel.keyword


def _arguments(kernel: Kernel) -> str:
    if type(kernel) not in _CLASSES:
        raise _not_storable(kernel)
    parameters = kernel.changed_parameters()
    if parameters.get("random_state", 0) is None:
        raise InputError("a kernel with random_state=None cannot be stored; give it a seed")
    return ",".join(f"{name}={_text(value)}" for name, value in parameters.items())


def _text(value: Any) -> str:
    if type(value) in (float, int, str):  # first, as a list may hold one for each column
        return repr(value)
    if isinstance(value, Kernel):
        return f"{value.keyword}({_arguments(value)})"
    if sparse.issparse(value):
        value = value.toarray()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, slice):
        return f"slice({_text(value.start)},{_text(value.stop)},{_text(value.step)})"
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_text(k)}:{_text(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple | range):
        return f"[{','.join(map(_text, value))}]"
    if value is None or isinstance(value, str | int | float | np.number):
        return repr(value)
    raise _not_storable(value)


def _not_storable(value: object) -> InputError:
    return InputError(
        f"a kernel that holds a {type(value).__name__} cannot be stored as text; "
        "use built-in kernels with plain arrays, or store the matrices"
    )
