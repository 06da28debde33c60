"""A user's function, packed with its local modules so that any process or node can run it."""

import ast
import hashlib
import importlib.abc
import importlib.util
import inspect
import pickle
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any

from rollscope.errors import InvalidRequestError

Function = Callable[[Any], Any]
Sources = dict[str, tuple[str, bytes]]
"""The path and the text of each module, by its name."""


@dataclass(frozen=True)
class PackedFunction:
    pickled: bytes
    sources: Sources = field(default_factory=dict)
    """They travel with it, so an edit during a scan cannot mix two versions in one column."""
    name: str = ""
    digest: str = ""

    def unpack(self) -> Function:
        sys.meta_path.insert(0, _SourceImporter(self.sources))
        function: Function = pickle.loads(self.pickled)
        return function


def pack_function(function: Function | str) -> PackedFunction:
    """Take a callable, or `FILE:FUNCTION`."""
    if isinstance(function, str):
        path, name = _split(function)
        function, label = _load(path, name), f"{path.name}:{name}"
    else:
        module = sys.modules.get(getattr(function, "__module__", ""))
        path = Path(getattr(module, "__file__", None) or "notebook").resolve()
        name, label = "", getattr(function, "__name__", type(function).__name__)
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise InvalidRequestError(f"{label} is not an ordinary function of one episode.")
    sources = _sources_in(path.parent)
    try:
        pickled = _pickled(function, () if name else sources)
    except Exception as error:
        raise InvalidRequestError(
            f"{label} cannot be sent to other processes: {error}. Give it as FILE:FUNCTION."
        ) from None
    sources |= _imported_later(path.parent, sources)
    texts = sorted({text for _, text in sources.values()})
    digest = hashlib.sha256(b"\0".join([name.encode() or pickled, *texts])).hexdigest()[:16]
    return PackedFunction(pickled, sources, label, digest)


def describe_exception(error: BaseException) -> str:
    """Name an exception, and the innermost place in the user's own code."""
    frames = [one for one in traceback.extract_tb(error.__traceback__) if _is_own(one.filename)]
    place = f" ({Path(frames[-1].filename).name} line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}".removesuffix(": ") + place


def _pickled(function: Function, by_value: Iterable[str]) -> bytes:
    """Send these modules' globals as they are now, since the caller may have changed them."""
    import cloudpickle

    with ExitStack() as stack:
        for name in set(by_value) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        pickled: bytes = cloudpickle.dumps(function)
    return pickled


def _split(reference: str) -> tuple[Path, str]:
    file, colon, name = reference.rpartition(":")
    if not (colon and file and name.isidentifier()):
        raise InvalidRequestError(f"{reference!r} is not FILE:FUNCTION, such as checks.py:cheats.")
    if not (path := Path(file).expanduser()).is_file():
        raise InvalidRequestError(f"{file}: there is no such file.")
    return path.resolve(), name


def _load(path: Path, name: str) -> Any:
    is_free = path.stem.isidentifier() and importlib.util.find_spec(path.stem) is None
    unique = f"scan_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    module_name = path.stem if is_free and path.stem not in sys.modules else unique
    spec = _SourceImporter({module_name: (str(path), path.read_bytes())}).find_spec(module_name)
    assert spec and spec.loader
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InvalidRequestError(f"{path} failed to load: {describe_exception(error)}") from None
    finally:
        # Last from now on, so that the user's files hide no module that we import later.
        sys.path.remove(str(path.parent))
        sys.path.append(str(path.parent))
    if not hasattr(module, name):
        known = [n for n, f in vars(module).items() if getattr(f, "__module__", 0) == module_name]
        raise InvalidRequestError(f"{path} has no {name!r}. It has {', '.join(known) or 'none'}.")
    return getattr(module, name)


def _sources_in(folder: Path) -> Sources:
    sources = {}
    for name, module in list(sys.modules.items()):
        file = inspect.getattr_static(module, "__file__", None)
        if not isinstance(file, str) or name in ("__main__", "__mp_main__"):
            continue
        path = Path(file)
        is_own = path.is_relative_to(folder) and _is_own(file) and path.is_file()
        if is_own and (path.suffix == ".py" or isinstance(module.__loader__, _SourceImporter)):
            sources[name] = (file, path.read_bytes())
    return sources


def _imported_later(folder: Path, loaded: Sources) -> Sources:
    """Find the folder's modules that these import only inside a function."""
    found: Sources = {}
    unread = [text for _, text in loaded.values()]
    while unread:
        for name in _imports_in(unread.pop()) - found.keys() - sys.modules.keys():
            stem = folder.joinpath(*name.split("."))
            for path in filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))):
                found[name] = (str(path), path.read_bytes())
                unread.append(found[name][1])
    return found


def _imports_in(text: bytes) -> set[str]:
    names: list[str] = []
    with suppress(SyntaxError, ValueError):  # The import itself will report it.
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                names += (one.name for one in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names += (f"{node.module}.{one.name}" for one in node.names)
    return {start for name in names for start in accumulate(name.split("."), "{}.{}".format)}


def _is_own(file: str) -> bool:
    """Tell a user's file from one of Python, of a library, or of Rollscope."""
    is_library = file.startswith((sysconfig.get_path("stdlib"), "<frozen")) or "-packages" in file
    return not is_library and not any(map(file.startswith, _our_folders()))


def _our_folders() -> list[str]:
    ours = (name for name in sys.modules if name.partition("_")[0] == "rollscope")
    packages = (sys.modules[name] for name in list(ours) if "." not in name)
    return [f"{path}/" for package in packages for path in getattr(package, "__path__", ())]


class _SourceImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        file = Path(self._sources[name][0])
        folders = [str(file.parent)] if file.name == "__init__.py" else None
        return importlib.util.spec_from_file_location(
            name, file, loader=self, submodule_search_locations=folders
        )

    def exec_module(self, module: ModuleType) -> None:
        file, text = self._sources[module.__name__]
        exec(compile(text, file, "exec"), vars(module))
