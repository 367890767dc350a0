"""Takes a source down the whole typed path, as loading and scoring do."""

from contextlib import ExitStack
from dataclasses import dataclass, fields

import pyarrow as pa
from hypothesis import HealthCheck, settings

from fdt.data.attributes import Role
from fdt.data.encoding import arrow_schema
from fdt.data.options import ReadOptions, Roles
from fdt.data.reading import open_rows
from fdt.data.survey import Survey, survey
from fdt.data.typed import typed_rows

# Each example overwrites the same file, so the fixture need not be fresh.
reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@dataclass
class Loaded:
    survey: Survey
    rows: dict
    test_rows: dict | None

    @property
    def layout(self):
        return self.survey.layout

    @property
    def kinds(self):
        return {attribute.name: attribute.kind.value for attribute in self.layout.attributes}

    @property
    def notes(self):
        return " ".join(self.survey.notes)

    @property
    def warnings(self):
        return " ".join(self.survey.warnings)

    def score(self, source, **options):
        """The features and labels that a model of this set would be given."""
        with open_rows(source, ReadOptions(**options)) as raw:
            return _rows(raw, self.layout, self.layout.having(Role.FEATURE), [self.layout.target])


def load(source, test=None, **options):
    roles = Roles(**{f.name: options.pop(f.name) for f in fields(Roles) if f.name in options})
    with ExitStack() as stack:
        train, test = (
            None if each is None else stack.enter_context(open_rows(each, ReadOptions(**options)))
            for each in (source, test)
        )
        found = survey(train, test, roles)
        rows, test_rows = (
            raw and _rows(raw, found.layout, found.layout.attributes, []) for raw in (train, test)
        )
        return Loaded(found, rows, test_rows)


def labelled(**columns):
    """A table of these columns and then two alternating classes."""
    n_rows = len(next(iter(columns.values())))
    return pa.table({**columns, "class": ["ab"[row % 2] for row in range(n_rows)]})


def _rows(raw, layout, required, optional):
    batches = typed_rows(raw, layout, required, optional)
    return pa.Table.from_batches(batches, arrow_schema([*required, *optional])).to_pydict()
