"""The fuzzy learner: picks a form of tree, and has the grower grow it."""

from fdt.learn.fuzzy.binning import preview
from fdt.learn.fuzzy.grower import grow
from fdt.learn.fuzzy.noise import doubt_of
from fdt.learn.fuzzy.options import FuzzyOptions
from fdt.learn.fuzzy.placement import written_terms
from fdt.learn.fuzzy.ramp_form import RampForm
from fdt.learn.fuzzy.recipe import Recipe, recipe_for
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
    if options.classic or options.crisp:
        form = TallyForm(source, seen, terms, options, options.max_rules or _TALLY_RULES, run)
        return grow(form, depth, run.progress)

    rules = options.max_rules or max(_RAMP_RULES, _RAMP_RULES_PER_CLASS * len(source.classes))
    recipe = recipe_for(source.n_rows, len(features), len(source.classes))

    def grow_ramps(rows: Source, recipe: Recipe = recipe) -> Model:
        return grow(RampForm(rows, seen, terms, recipe, rules, run), depth, run.progress)

    model = grow_ramps(source)
    if doubt := doubt_of(model, seen, grow_ramps, run.seed):
        run.progress.note("The columns say little about the class, so only clear splits are kept.")
        return grow_ramps(source, recipe.doubting(doubt, len(features)))
    return model
