"""How hot loops are compiled, and how they are spread over cores."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Everything but the assumption that no value is NaN or infinite: a gap is a NaN.
_RELAXED_ARITHMETIC = {"afn", "arcp", "contract", "nsz", "reassoc"}


class _Announcer(event.Listener):
    """Says, once, why a first run is slow."""

    announced = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.announced and compilation.data["dispatcher"].__module__.startswith("fdt."):
            self.announced = True
            logging.getLogger("fdt").info("Compiling for this machine. This happens only once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


def _compile(function: Function, **options: Any) -> Function:
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return cast(Function, compiler(function))


def kernel(function: Function) -> Function:
    """Compile with IEEE arithmetic, which is what SQL engines compute in."""
    return _compile(function)


def fast_kernel(function: Function) -> Function:
    """Compile with sums free to be reordered and vectorised. For training only."""
    return _compile(function, fastmath=_RELAXED_ARITHMETIC)


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map` on several cores. Results keep their order, so sums do not depend on `threads`."""
    if threads == 1:
        yield from map(function, items)
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(function, items)
