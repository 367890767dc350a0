"""The options of the evolved learner."""

from dataclasses import dataclass

from fdt.learn.options import Options


@dataclass(eq=False, repr=False, kw_only=True)
class EvolvedOptions(Options):
    pass
