"""Running statements on a few connections at once, while the caller prepares the next."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager

# A server gives a connection one core, and storing rows costs it six times what sending them does.
LANES = 2

Run = Callable[[list[str]], object]


@contextmanager
def in_lanes(connect: Callable[[], AbstractContextManager[Run]]) -> Iterator[Run]:
    """Gives a function that starts statements. An error is raised by a later call, or on exit."""
    busy: deque[tuple[Run, Future]] = deque()
    with ExitStack() as connections, ThreadPoolExecutor(LANES) as threads:

        def start(statements: list[str]) -> None:
            if len(busy) < LANES:
                run = connections.enter_context(connect())
            else:
                run, running = busy.popleft()
                running.result()
            busy.append((run, threads.submit(run, statements)))

        yield start
        for _, running in busy:
            running.result()
