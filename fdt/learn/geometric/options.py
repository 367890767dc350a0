"""The options of the geometric learner."""

from dataclasses import dataclass

from fdt.learn.options import Options


@dataclass(eq=False, repr=False, kw_only=True)
class GeometricOptions(Options):
    pass
