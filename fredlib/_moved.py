"""Keeps the import paths of earlier releases working. Nothing in the project uses them."""

import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType

_RUNTIME = "checkpoint errors files hardware limits processes progress randomness settings version"
#: (old package, new package) -> the modules that moved from one to the other
_GROUPS = {
    ("fredlib", "fredlib.runtime"): _RUNTIME,
    ("fredlib", "fredlib.distillation"): "loop plan presets privacy table9",
    ("fredlib", "fredlib.evaluation"): "comparison held_out imports scores",
    ("fredlib", "fredlib.distilled"): "exports",
    ("fredlib", "fredlib.gp"): "fit",
    ("fredlib", "fredlib.losses"): "experts",
    ("fredlib", "fredlib.networks"): "training",
    ("fredlib", "fredlib.parameterizations"): "quantisation",
    ("fredlib", "fredlib.problem"): "selection",
    ("fredlib", "fredbook"): "benchmark bounds budget experiments report variance",
    ("fredlib.cli", "fredbook"): "run",
    ("fredlib.data", "fredbook"): "synthetic",
    ("fredlib.data", "fredlib.data.named"): "imagenet shifted",
    ("fredlib.data", "fredbook.datasets"): "lsun planted voxels",
    ("fredlib.data", "fredlib.data.tables"): "cells columns",
    ("fredlib.networks", "fredlib.networks.fast"): "block_cuda convolution fused native winograd",
}
MOVED = {
    f"{old}.{name}": f"{new}.{name}"
    for (old, new), names in _GROUPS.items()
    for name in names.split()
} | {
    "fredlib.data.images": "fredlib.data.resizing",
    "fredlib.losses.unroll": "fredlib.losses.walk_back",
}


def new_name(name: str) -> str | None:
    """Where a module is now, if it or a package above it has moved."""
    for old, new in MOVED.items():
        if f"{name}.".startswith(f"{old}."):
            return new + name.removeprefix(old)
    return None


class _Alias(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """An old name gives the very same module object as the new one."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        real = (new := new_name(name)) and importlib.util.find_spec(new)
        if not real:
            return None
        is_package = real.submodule_search_locations is not None
        return ModuleSpec(name, self, origin=real.origin, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(str(new_name(module.__name__)))

    def get_code(self, name: str) -> CodeType:
        """What `python -m <old name>` runs."""
        run = f"import runpy; runpy.run_module({new_name(name)!r}, run_name='__main__')"
        return compile(run, name, "exec")


def install() -> None:
    """It goes first, or the usual finder would load a moved package's modules a second time."""
    sys.meta_path.insert(0, _Alias())
