"""Multiple-kernel learning by semidefinite programming.

The public names are listed in `__init__.pyi` and load on first use. This file must not import
NumPy: Anaconda's NumPy imports `mkl` while it loads, expecting Intel's module of that name.
"""

import lazy_loader

from mkl import _intel

_own_attribute, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    return _own_attribute(name) if name in __all__ else _intel.intel_attribute(name)
