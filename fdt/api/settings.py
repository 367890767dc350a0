"""What a training is asked to do: the current version's settings, overridden by the user's."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from fdt.data.attributes import Attribute, Layout, Role
from fdt.errors import FdtError
from fdt.learn.learners import LEARNERS, algorithm_of
from fdt.learn.options import Options
from fdt.options import DEFAULT_SEED, declared_options
from fdt.store.versions import Version

_LARGEST_SEED = 2**32 - 1


@dataclass(frozen=True)
class Settings:
    options: Options
    ignored: list[str]
    seed: int

    @property
    def algorithm(self) -> str:
        return algorithm_of(self.options)

    def stored(self) -> dict[str, Any]:
        """The options as they will come back from the database."""
        return json.loads(json.dumps(asdict(self.options), default=lambda number: number.item()))

    def attributes(self, layout: Layout) -> list[Attribute]:
        learned = [a for a in layout.having(Role.FEATURE) if a.name not in self.ignored]
        if not learned:
            raise FdtError("No column is left to learn from. Ignore fewer of them.")
        return learned


def settings_of(version: Version | None) -> Settings:
    if version is None:
        return Settings(LEARNERS["fuzzy"](), [], DEFAULT_SEED)
    return Settings(LEARNERS[version.algorithm](**version.settings), version.ignored, version.seed)


def overridden(
    base: Version | None,
    layout: Layout,
    algorithm: str | None = None,
    ignore: str | Sequence[str | int] | None = None,
    seed: int | None = None,
    **given: Any,
) -> tuple[Settings, str | None]:
    """The settings, and a sentence on what was repeated from `base`."""
    earlier = settings_of(base)
    algorithm = algorithm or earlier.algorithm
    if algorithm not in LEARNERS:
        raise FdtError(f"There is no algorithm {algorithm!r}. Use one of: {', '.join(LEARNERS)}.")
    defaults = {field.name: field.default for field in declared_options(LEARNERS[algorithm])}
    for name in given.keys() - defaults.keys():
        owners = [owner for owner, options in LEARNERS.items() if hasattr(options, name)]
        remedy = f"Pass --algorithm {owners[0]}, or leave" if owners else "Leave"
        raise FdtError(f"The {algorithm} learner has no option {name}. {remedy} it out.")
    if isinstance(given.get("terms"), str | os.PathLike):
        from fdt.learn.fuzzy.terms_file import read_terms

        given["terms"] = read_terms(given["terms"])
    inherited = asdict(earlier.options) if algorithm == earlier.algorithm else {}
    kept = {k: v for k, v in inherited.items() if k not in given and v != defaults[k]}
    options = LEARNERS[algorithm](**kept, **given)

    repeated = [name if isinstance(v, dict) else f"{name}={v}" for name, v in kept.items()]
    if ignore is None:
        ignored = [a.name for a in layout.attributes if a.name in earlier.ignored]
        repeated += [f"ignore={name}" for name in ignored]
    else:
        ignored = [layout.find(c).name for c in ([ignore] if isinstance(ignore, str) else ignore)]
    if seed is None and earlier.seed != DEFAULT_SEED:
        repeated.append(f"seed={earlier.seed}")
    note = None
    if base and (repeated or algorithm == earlier.algorithm):
        note = (
            f"Repeating the settings of version {base.version} "
            f"({', '.join(repeated) or 'all defaults'}); --defaults starts afresh."
        )
    try:
        options.check()
    except FdtError as error:
        raise FdtError(f"{error} {note}" if kept else str(error)) from None
    return Settings(options, ignored, checked_seed(earlier.seed if seed is None else seed)), note


def checked_seed(seed: int) -> int:
    if not 0 <= seed <= _LARGEST_SEED:
        raise FdtError(f"The seed must be between 0 and {_LARGEST_SEED}, not {seed}.")
    return int(seed)


def threads_for(jobs: int | None) -> int:
    if jobs is None or jobs == -1:
        return os.cpu_count() or 1
    if jobs < 1:
        raise FdtError(f"jobs must be at least 1, or -1 for all cores, not {jobs}.")
    return jobs
