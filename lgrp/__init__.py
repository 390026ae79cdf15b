"""Continual relation extraction with label-guided relation prototypes (LGRP)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lgrp.data.reading import read
    from lgrp.errors import UserError
    from lgrp.extractor import Extractor

__all__ = ["Extractor", "UserError", "read"]
_MODULES = {"Extractor": "extractor", "UserError": "errors", "read": "data.reading"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that what needs no model doesn't wait for torch."""
    if name not in _MODULES:
        raise AttributeError(f"module 'lgrp' has no attribute {name!r}")
    return getattr(import_module(f"lgrp.{_MODULES[name]}"), name)
