"""The fuzzy learner: picks a form of tree, and has the grower grow it."""

from fdt.learn.fuzzy.binning import preview
from fdt.learn.fuzzy.grower import Limits, grow
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.fuzzy.ramp_form import RampForm
from fdt.learn.source import Source
from fdt.learn.training import Run
from fdt.model.model import Model


def learn(source: Source, options: FuzzyOptions, run: Run) -> Model:
    seen = preview(source, run.seed)
    limits = Limits(
        options.max_rules or max(512, 32 * len(source.classes)), options.max_depth or 24
    )
    form = RampForm(source, seen, {}, limits, run)
    return form.finish(grow(form, limits, run.progress))
