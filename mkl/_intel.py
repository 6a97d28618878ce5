"""Stands in for Intel's mkl-service, whose extension modules install into this same folder."""

import ctypes
import os
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

_SERVICE = "_py_mkl_service"
_LOADER = "_mklinit"


def intel_attribute(name: str) -> object:
    """What Intel's `mkl` calls `name`, if its extension modules are installed."""
    service = None if name.startswith("_") else _service()
    if service is not None and hasattr(service, name):
        return getattr(service, name)
    if name == "get_version":
        # NumPy's loader calls this, and takes only an ImportError to mean "no Intel module".
        raise ImportError("this is mkl-sdp; Intel's mkl-service is not installed")
    raise AttributeError(f"module 'mkl' has no attribute {name!r}")


@cache
def _service() -> ModuleType | None:
    if find_spec(f"mkl.{_SERVICE}") is None:
        return None
    if find_spec(f"mkl.{_LOADER}") is not None:
        _load_runtime()
    return import_module(f"mkl.{_SERVICE}")


def _load_runtime() -> None:
    """Intel's libraries find one another's symbols only if these are loaded globally."""
    if os.name != "posix":
        import_module(f"mkl.{_LOADER}")
        return
    flags = sys.getdlopenflags()
    sys.setdlopenflags(flags | ctypes.RTLD_GLOBAL)
    try:
        import_module(f"mkl.{_LOADER}")
    finally:
        sys.setdlopenflags(flags)
