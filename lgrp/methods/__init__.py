"""One file a method: `method: my-idea` runs the class `MyIdea` in `my_idea.py`."""

import pkgutil
from importlib import import_module

from lgrp.errors import UserError
from lgrp.methods.base import Method


def method_names() -> list[str]:
    files = [module.name for module in pkgutil.iter_modules(__path__)]
    return [file.replace("_", "-") for file in files if file not in ("base", "shared")]


def method_class(name: str) -> type[Method]:
    if name not in (known := method_names()):
        raise UserError(f"method: got {name!r}. Use one of: {', '.join(known)}.")
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    method: type[Method] = getattr(module, name.title().replace("-", ""))
    return method


def method_name(method: Method) -> str:
    return type(method).__module__.rpartition(".")[2].replace("_", "-")
