"""Every estimator, with settings that keep tests short."""

import pytest

from fdt.api.estimators import (
    EvolvedTreeClassifier,
    FuzzyTreeClassifier,
    GeometricTreeClassifier,
    RandomTreesClassifier,
)

QUICK = {
    "fuzzy": (FuzzyTreeClassifier, {}),
    "geometric": (GeometricTreeClassifier, {}),
    "random": (RandomTreesClassifier, {"trees": 10}),
    "evolved": (EvolvedTreeClassifier, {"population": 40, "generations": 30}),
    "classic": (FuzzyTreeClassifier, {"classic": True}),
    "crisp": (FuzzyTreeClassifier, {"crisp": True, "max_rules": 32}),
    "boosted": (GeometricTreeClassifier, {"rounds": 3}),
}
LEARNERS = ("fuzzy", "geometric", "random", "evolved")

each_learner = pytest.mark.parametrize("form", LEARNERS)
each_form = pytest.mark.parametrize("form", QUICK)


def quick(form, **parameters):
    estimator, settings = QUICK[form]
    return estimator(**settings | parameters)
