"""Pickles kernels, as they are at this moment, for another process of the same Python.

What an importable module defines is imported again there. The module's settings, which are the
globals and class attributes that a test may have patched, are then copied over. Everything else
goes by value, through cloudpickle.
"""

import contextlib
import functools
import importlib
import importlib.abc
import importlib.util
import io
import linecache
import os
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from benchrnn._kernel import Kernel
from benchrnn._program import import_path

# These choose the kernels of PyTorch's own operators.
TORCH_SETTINGS = [
    ("cudnn", "enabled"),
    ("cudnn", "benchmark"),
    ("cudnn", "deterministic"),
    ("mkldnn", "enabled"),
]
LONGEST_SETTING = 100

# While this process loads kernels: the script's globals, if it runs one, and the name it waits for.
_loading: list[tuple[dict[str, Any], str]] = []


class ScriptHasDefined(BaseException):
    """Stops a script that is being run again, once it has defined what the kernel needs."""


@dataclass
class Snapshot:
    path: list[str]
    files: dict[str, str]  # of the user's modules, which pytest may have loaded by their paths
    sources: dict[str, Any]  # of a notebook's cells, which Triton reads
    kernels: bytes
    settings: dict[str, bytes]  # by module
    torch_settings: dict[tuple[str, str], bool]


def pack(kernels: list[Kernel]) -> bytes:
    if _loading:
        namespace, name = _loading[-1]
        if name in namespace:
            raise ScriptHasDefined
        raise RuntimeError(
            "the kernel's module calls benchrnn as it is imported; put that call in a test, or "
            'under if __name__ == "__main__"'
        )
    modules = user_modules(kernels)
    pickler = Pickler(modules)
    settings = {name: pickler.dumps_settings(it) for name, it in modules.items()}
    try:
        pickled = pickler.dumps(kernels)
    except Exception as error:
        raise TypeError(
            f"{kernels[0].name} cannot be sent to another process ({error}); define it, or what it "
            "uses, at the top level of a module"
        ) from error
    torch = sys.modules.get("torch")
    flags = {it: getattr(getattr(torch.backends, it[0]), it[1]) for it in TORCH_SETTINGS if torch}
    return pickle.dumps(
        Snapshot(
            import_path(),
            {name: str(module.__file__) for name, module in modules.items()},
            {name: it for name, it in linecache.cache.items() if len(it) == 4 and it[1] is None},
            pickled,
            settings,
            flags,
        )
    )


def unpack(file: str) -> list[Kernel]:
    snapshot: Snapshot = pickle.loads(Path(file).read_bytes())
    sys.path[:] = snapshot.path
    sys.meta_path.insert(0, Finder(snapshot.files))
    linecache.cache.update(snapshot.sources)
    _loading.append(({}, ""))
    kernels: list[Kernel] = pickle.loads(snapshot.kernels)
    for name, settings in snapshot.settings.items():
        if name in sys.modules:
            apply_settings(sys.modules[name], settings)
    for (backend, name), value in snapshot.torch_settings.items():
        setattr(getattr(sys.modules["torch"].backends, backend), name, value)
    return kernels


def user_modules(kernels: list[Kernel]) -> dict[str, ModuleType]:
    """Those that are not installed, and the kernels' own packages."""
    paths = sysconfig.get_paths()
    installed = (paths["stdlib"], *site.getsitepackages(), site.getusersitepackages())
    own = {it.package for it in kernels} - {"torch"}
    return {
        name: module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and isinstance(file := vars(module).get("__file__"), str)
        and os.path.isabs(file)
        and (package := name.partition(".")[0]) != "benchrnn"
        and module is not sys.modules["__main__"]
        and (package in own or not file.startswith(installed))
    }


class Finder(importlib.abc.MetaPathFinder):
    def __init__(self, files: dict[str, str]) -> None:
        self.files = files

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in self.files:
            return importlib.util.spec_from_file_location(name, self.files[name])
        return None


class Pickler:
    def __init__(self, modules: dict[str, ModuleType]) -> None:
        # Triton's kernels and custom operators cannot be pickled, so they are imported by name.
        self.origins = {
            id(value): (name, key)
            for name, module in modules.items()
            for key, value in vars(module).items()
            if is_made_in(name, value)
        }
        main = sys.modules["__main__"]
        self.script = vars(main).get("__file__")
        self.in_script = {id(value): key for key, value in vars(main).items() if self.script}

    def dumps(self, value: object) -> bytes:
        reduce = self.reduce

        class Reducing(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, obj: Any) -> Any:
                return reduce(obj) or super().reducer_override(obj)

        file = io.BytesIO()
        Reducing(file).dump(value)
        return file.getvalue()

    def reduce(self, value: Any) -> Any:
        if id(value) in self.origins:
            return from_module, self.origins[id(value)]
        if type(value).__name__ in ("JITFunction", "InterpretedFunction"):
            names = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
            options = {name: it for name in names if (it := getattr(value, name, None))}
            return functools.partial(sys.modules["triton"].jit, **options), (value.fn,)
        if isinstance(value, ModuleType) and str(vars(value).get("__file__")).endswith(".so"):
            return from_extension, (value.__name__, value.__file__)
        if id(value) in self.in_script and is_made_by_torch(value):
            return from_script, (self.script, self.in_script[id(value)])
        return None

    def dumps_settings(self, module: ModuleType) -> bytes:
        settings = []
        for owner, name, value in settings_of(module):
            with contextlib.suppress(Exception):  # Then it stays as the import leaves it.
                settings.append((owner, name, identity_of(value), self.dumps(value)))
        return pickle.dumps(settings)


def is_made_in(module: str, value: object) -> bool:
    """Whether an import of the module, of which it is a global, makes this callable object."""
    if not callable(value) or isinstance(value, type | FunctionType | functools.partial):
        return False
    function = function_in(value)
    return function is None or (function.__module__ == module and "<" not in function.__qualname__)


def is_made_by_torch(value: object) -> bool:
    """By torch.compile, torch.jit.script or torch.library.custom_op. These cannot be pickled."""
    if isinstance(value, FunctionType):
        return "_torchdynamo_orig_callable" in vars(value)
    return type(value).__name__ in ("ScriptFunction", "CustomOpDef")


def from_module(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def from_extension(name: str, file: str) -> ModuleType:
    sys.meta_path.append(Finder({name: file}))
    return importlib.import_module(name)


def from_script(file: str, name: str) -> Any:
    """Runs the script again, up to its first call of benchrnn."""
    module = sys.modules.setdefault("__benchrnn_main__", ModuleType("__benchrnn_main__"))
    namespace = vars(module)
    if name not in namespace:
        namespace["__file__"] = file
        _loading.append((namespace, name))
        with contextlib.suppress(ScriptHasDefined):
            exec(compile(Path(file).read_bytes(), file, "exec"), namespace)
    return namespace[name]


def settings_of(module: ModuleType) -> Iterator[tuple[str, str, object]]:
    """What a test may have patched, in the module and its classes."""
    owners: dict[str, object] = {"": module}
    for name, value in vars(module).items():
        if isinstance(value, type) and value.__module__ == module.__name__:
            owners[name] = value
    for owner, holder in owners.items():
        for name, value in list(vars(holder).items()):
            # A private value is more often a cache or a flag, such as _is_loaded.
            if (is_plain(value) and not name.startswith("_")) or function_in(value):
                yield owner, name, value


def function_in(value: object) -> FunctionType | None:
    """The function itself, or that of a static method or a Triton kernel."""
    while (type(value).__module__ or "").startswith("triton.runtime"):
        value = getattr(value, "fn", None)
    value = value.__func__ if isinstance(value, staticmethod) else value
    return value if isinstance(value, FunctionType) else None


def is_plain(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, tuple | list):
        return len(value) <= LONGEST_SETTING and all(map(is_plain, value))
    return isinstance(value, int | float | str | None) or type(value).__name__ == "dtype"


def identity_of(value: Any) -> object:
    """The same in two processes, unless one has changed the value."""
    if function := function_in(value):
        code = function.__code__
        return os.path.basename(code.co_filename), code.co_firstlineno, code.co_name
    return repr(value) if is_plain(value) else None


def apply_settings(module: ModuleType, settings: bytes) -> None:
    for owner, name, identity, pickled in pickle.loads(settings):
        holder = getattr(module, owner, None) if owner else module
        if holder is not None and identity_of(vars(holder).get(name, Snapshot)) != identity:
            setattr(holder, name, pickle.loads(pickled))
