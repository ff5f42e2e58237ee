"""The decorators for Numba kernels, with a disk cache that is compiled once and is never stale."""

import functools
import hashlib
import logging
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

log = logging.getLogger(__name__)


def kernel(function: F) -> F:
    """Compile a function on first use and keep the machine code on disk."""
    return _compile(function)


def leaf(function: F) -> F:
    """Compile a function that creates and returns no arrays. Skipping reference counts makes calls cheap."""
    return _compile(function, _nrt=False)


def vectorized_leaf(function: F) -> F:
    """A `leaf` whose sums may be reordered, so that its loops use vector instructions."""
    return _compile(function, _nrt=False, fastmath={"reassoc", "contract", "nsz"})


def _compile(function: F, **options: Any) -> F:
    # Numba does not notice a change in a kernel called from another file, so the folder's name does.
    config: Any = numba.config
    default, config.CACHE_DIR = config.CACHE_DIR, str(_cache_root() / _stamp(function.__module__))
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
    finally:
        config.CACHE_DIR = default


@functools.cache
def _stamp(module_name: str) -> str:
    """A digest of a module's source and of every module whose kernels it imports, by name or whole."""
    module = sys.modules[module_name]
    sources = {getattr(value, "py_func", None) for value in vars(module).values() if callable(value)}
    imported = {function.__module__ for function in sources if function}
    imported |= {value.__name__ for value in vars(module).values() if isinstance(value, type(module))}
    digest = hashlib.sha256(Path(__file__).read_bytes() + Path(str(module.__file__)).read_bytes())
    for name in sorted(imported - {module_name}):
        if name.startswith("nsum."):
            digest.update(_stamp(name).encode())
    return digest.hexdigest()[:16]


@functools.cache
def _cache_root() -> Path:
    """The first folder that can be written: the user's choice, the installation, the home, the temporary."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    shared = [Path(__file__).parent / "__pycache__" / "kernels", platformdirs.user_cache_path("nsum")]
    for folder in [Path(chosen), *shared] if chosen else shared:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    # Cached code gets run, so a folder in the shared temporary space must belong to this user alone.
    folder = Path(tempfile.gettempdir()) / f"nsum-kernels-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    return folder if status.st_uid == os.getuid() and not status.st_mode & 0o077 else Path(tempfile.mkdtemp())


class _Announcer(event.Listener):
    """Explains the pause the first time that one of our kernels has to be compiled."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("nsum."):
            self.said = True
            log.info("Compiling. This takes a few seconds, once for this installation.")

    def on_end(self, event: Any) -> None:
        """Nothing to say."""


event.register("numba:compile", _Announcer())
