"""The fuzzy learner: picks a form of tree, and has the grower grow it."""

from fdt.learn.fuzzy.binning import preview
from fdt.learn.fuzzy.grower import Form, Limits, grow
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.fuzzy.placement import written_terms
from fdt.learn.fuzzy.ramp_form import RampForm
from fdt.learn.fuzzy.tally_form import TallyForm
from fdt.learn.fuzzy.written_terms import by_feature, terms_of
from fdt.learn.source import Source
from fdt.learn.training import Run
from fdt.model.model import Model

_DEPTH = 24
_RAMP_RULES = 512
_RAMP_RULES_PER_CLASS = 32
_TALLY_RULES = 4096


def learn(source: Source, options: FuzzyOptions, run: Run) -> Model:
    features, seen = source.features, preview(source, run.seed)
    if options.classic:
        terms = terms_of(written_terms(features, seen, options), features, seen.columns)
    else:
        terms = terms_of(by_feature(options.terms, features), features, seen.columns)
    depth = options.max_depth or _DEPTH
    form: Form
    if options.classic or options.crisp:
        limits = Limits(options.max_rules or _TALLY_RULES, depth)
        form = TallyForm(source, seen, terms, options, limits, run)
    else:
        rules = max(_RAMP_RULES, _RAMP_RULES_PER_CLASS * len(source.classes))
        limits = Limits(options.max_rules or rules, depth)
        form = RampForm(source, seen, terms, limits, run)
    return grow(form, limits, run.progress)
