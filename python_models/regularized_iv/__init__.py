"""Causal effects of driver metrics on an outcome, from many experiments."""

from importlib import import_module
from typing import TYPE_CHECKING

from regularized_iv.errors import InputError

if TYPE_CHECKING:
    from regularized_iv.fitting import FitResult, fit

__all__ = ["FitResult", "InputError", "fit"]


def __getattr__(name: str) -> object:
    """Load pandas and SciPy on first use, so that `riv --help` answers at once."""
    if name in __all__:
        return getattr(import_module("regularized_iv.fitting"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
