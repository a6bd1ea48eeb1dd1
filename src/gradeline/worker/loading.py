"""Loads a team's file as a module."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType


def load_module(file: Path, root: Path) -> ModuleType:
    """Under the name by which the team's other code imports it from `root`, so that both get the same one."""
    name = ".".join(file.relative_to(root).with_suffix("").parts) if file.is_relative_to(root) else f"hook_{file.stem}"
    if getattr(sys.modules.get(name), "__file__", None) == str(file):
        return sys.modules[name]
    if name in sys.modules or name in sys.stdlib_module_names:
        name = f"hook_{name}"
    spec = importlib.util.spec_from_file_location(name, file)
    if not (spec and spec.loader):
        raise ImportError("it is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
