"""How hot loops are compiled, and how they are spread over cores."""

import gc
import hashlib
import inspect
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Everything but the assumption that no value is NaN or infinite: a gap is a NaN.
_RELAXED_ARITHMETIC = {"afn", "arcp", "contract", "nsz", "reassoc"}
# A call that is left standing finds one copy of its callee in a run that compiles, and another in
# a run that loads the cache. Each reorders sums in its own way, so the two would learn other trees.
_INLINED: dict[str, Any] = {"forceinline": True}
_ONCE = "Compiling for this machine. This happens only once."
_EVERY_TIME = (
    "Compiling for this machine. To do so only once, set NUMBA_CACHE_DIR to a writable folder."
)


_modules_with_kernels: set[str] = set()


@cache
def _digest(module_name: str) -> bytes:
    """Of a module's source, and that of the modules whose kernels it may call."""
    module = sys.modules[module_name]
    homes = {each.__module__ for each in vars(module).values() if hasattr(each, "__code__")}
    below = map(_digest, sorted(homes & _modules_with_kernels - {module_name}))
    return hashlib.sha256(inspect.getsource(module).encode() + b"".join(below)).digest()


class _Cache(FunctionCache):
    """numba's cache on disk, made to suit short commands and to outlive an upgrade."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """numba would not notice a change in a callee from another file."""
        return super()._index_key(sig, codegen), _digest(self._py_func.__module__)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first import its whole compiler, and SciPy's BLAS. Loading needs neither."""
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs the next run time, and this one nothing
            super().save_overload(sig, data)


class _Compilations(event.Listener):
    """Says, once, why a run is slow. Also spares the compiler the garbage collector's visits."""

    _announced = False
    _outermost = None

    def on_start(self, compilation: event.Event) -> None:
        dispatcher = compilation.data["dispatcher"]
        if not dispatcher.__module__.startswith("fdt."):
            return
        if not self._announced:
            self._announced = True
            logging.getLogger("fdt").info(_ONCE if dispatcher.stats.cache_path else _EVERY_TIME)
        if gc.isenabled():
            self._outermost = dispatcher
            gc.disable()

    def on_end(self, compilation: event.Event) -> None:
        if compilation.data["dispatcher"] is self._outermost:
            self._outermost = None
            gc.enable()


event.register("numba:compile", _Compilations())


def _compile(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**options)(function)
    _modules_with_kernels.add(function.__module__)
    with suppress(RuntimeError):  # which is how numba says that it can write to no folder
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile with IEEE arithmetic, which is what SQL engines compute in."""
    return _compile(function)


def fast_kernel(function: Function) -> Function:
    """Compile with sums free to be reordered and vectorised. For training only."""
    return _compile(function, fastmath=_RELAXED_ARITHMETIC, **_INLINED)


def allocation_free(compiled: Function) -> Function:
    """For a kernel that neither makes nor returns arrays, and so need not count references.

    With tuples of arrays for arguments, the counting is much of what there is to compile.
    """
    cast(Any, compiled).targetoptions["_nrt"] = False
    return compiled


def subroutine(function: Function) -> Function:
    """An allocation-free part of a kernel, compiled with it and in its arithmetic.

    It has no cache or entry point of its own. Called from Python, it is plain Python.
    """
    return _register(function, _nrt=False)


def allocating_subroutine(function: Function) -> Function:
    """A `subroutine` that may make and return arrays."""
    return _register(function)


def _register(function: Function, **options: Any) -> Function:
    _modules_with_kernels.add(function.__module__)
    return register_jitable(no_cfunc_wrapper=True, **_INLINED, **options)(function)


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map` on several cores. Results keep their order, so sums do not depend on `threads`."""
    if threads == 1:
        yield from map(function, items)
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(function, items)
