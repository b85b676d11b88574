"""Finds the kernel that FILE.py:NAME names."""

import functools
import importlib.util
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from benchrnn._backend.problem import KernelError
from benchrnn._kernel import Kernel


def load_kernel(backend: str) -> Kernel:
    file, _, name = backend.rpartition(":")
    module = import_file(Path(file).resolve())
    try:
        found = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise KernelError(f"{file} defines no {name!r}") from None
    untyped: object = found
    if isinstance(untyped, Kernel):
        return untyped
    if not callable(untyped):
        raise KernelError(f"{name} in {file} is no class or function")
    return Kernel(untyped)


@functools.cache
def import_file(path: Path) -> ModuleType:
    """Its neighbours can be imported, and so can the package that it is part of."""
    folder, name = path.parent, path.stem
    while (folder / "__init__.py").exists():
        folder, name = folder.parent, f"{folder.name}.{name}"
    sys.path.insert(0, str(folder))
    known = sys.modules.get(name)
    if known is not None and known.__file__ == str(path):
        return known
    # Two files may have one name, as the old and the new version of a kernel do.
    while name in sys.modules:
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # From the source: cached bytecode misses an edit that keeps the size within one second.
    exec(SourceFileLoader(name, str(path)).source_to_code(path.read_bytes(), path), vars(module))
    return module
