"""One set in a database: its rows, statistics, versions and rulings."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fdt.api.handle import Handle
from fdt.api.rulings import Rulings
from fdt.api.settings import Settings, checked_seed, settings_of, threads_for
from fdt.api.stored_model import StoredModel, read_model
from fdt.data.options import Roles
from fdt.errors import FdtError
from fdt.memory import budget
from fdt.store import decisions, statistics, versions
from fdt.store.training_records import current_fingerprint

if TYPE_CHECKING:
    from fdt.api.differences import Difference
    from fdt.api.explaining import DecisionExplained
    from fdt.api.loading import LoadSummary
    from fdt.learn.comparison import Contender
    from fdt.learn.evaluation import Evaluation

# Methods that need numba import it when called, so that the others start at once.


class Dataset:
    def __init__(self, handle: Handle, summary: "LoadSummary | None" = None) -> None:
        self._handle = handle
        self.name = handle.name
        self.summary = summary  # of the `Database.load` that returned this
        self.rulings = Rulings(handle)

    def __repr__(self) -> str:
        return f"<set {self.name} in {self._handle.server}>"

    def sql(self, query: str) -> list[dict[str, Any]]:
        """Run one statement in the set's schema, and give its rows if it has any."""
        with self._handle.querying(query) as session:
            return session.run_users(query)

    def stats(self, column: str | int | None = None) -> dict[str, list[dict[str, Any]]]:
        """The rows of the statistics views, by view: those on the set, or those on one column."""
        with self._handle.reading() as tables:
            if column is None:
                return statistics.of_set(tables)
            return statistics.of_column(tables, tables.load.layout.find(column))

    def train(
        self,
        algorithm: str | None = None,
        *,
        ignore: str | Sequence[str | int] | None = None,
        seed: int | None = None,
        defaults: bool = False,
        draft: bool = False,
        jobs: int | None = None,
        memory: str | int | None = None,
        source: Any = None,
        spark: str | None = None,
        **options: Any,
    ) -> StoredModel:
        """Add a version, and make it current unless it is a `draft`.

        `options` are the learner's. Whatever is not given is repeated from the current version,
        unless `defaults` is true. Rows past the `memory` budget, such as "2GB", go to disk.

        With `source` the rows are Spark's: a DataFrame, or a Parquet path or a table on the master
        `spark`. A set that does not exist is then made without rows, by the fields of `Roles`.
        """
        from fdt.api import training
        from fdt.api.sources import take_options

        roles = take_options(Roles, options)
        given = {"algorithm": algorithm, "ignore": ignore, "seed": seed, **options}
        on_spark = source is not None or spark is not None
        threads = threads_for(1 if on_spark and jobs is None else jobs)  # a task has one core
        request = training.Request(given, defaults, draft, threads, budget(memory))
        if on_spark:
            from fdt.api import spark_training

            trained = spark_training.train(self._handle, request, source, spark, roles)
        elif roles != Roles():
            raise FdtError("What a set's columns are for is settled by `load`. Say it there.")
        else:
            trained = training.train(self._handle, request)
        return StoredModel(self._handle, *trained)

    def terms(self, **options: Any) -> str:
        """The automatic terms as TOML, to edit and give to `train(terms=...)`."""
        from fdt.api.training import automatic_terms

        return automatic_terms(self._handle, **options)

    def model(self, version: int | None = None, *, row: int | str | None = None) -> StoredModel:
        """A version, rebuilt from its tables.

        By default it is the one that last decided the `row` with this id, or else the current one.
        """
        with self._handle.reading() as tables:
            if version is None and row is not None:
                decision = decisions.find(tables, str(row), None)
                version = decision.version if decision else None
            return read_model(self._handle, tables, version)

    def models(self) -> list[dict[str, Any]]:
        """Every version, with whether it is `current` and whether its `data_changed` since."""
        with self._handle.reading() as tables:
            listed = versions.all_versions(tables.session)
            current = versions.current_version(tables.session)
            fingerprint = listed and current_fingerprint(tables)
        return [
            asdict(each)
            | {"current": each.version == current}
            | {"data_changed": each.fingerprint and each.fingerprint != fingerprint}
            for each in listed
        ]

    def log(self) -> list[dict[str, Any]]:
        """Who published, drafted, chose or removed which version, and when."""
        with self._handle.reading() as tables:
            return versions.log(tables.session)

    def use(self, version: int) -> None:
        with self._handle.writing() as tables:
            versions.use(tables, version)

    def remove(self, version: int, *, with_decisions: bool = False) -> int:
        """Remove a version that is not current. Returns how many decisions went with it."""
        with self._handle.writing() as tables:
            return versions.remove(tables, version, with_decisions)

    def diff(self, old: int, new: int) -> "Difference":
        from fdt.api.differences import difference

        return difference(self._handle, old, new)

    def cross_validate(
        self,
        folds: int = 5,
        *,
        version: int | None = None,
        group: str | None = None,
        jobs: int | None = None,
        memory: str | int | None = None,
    ) -> "Evaluation":
        """Measure a version's settings on the training rows, keeping each `group` in one fold."""
        from fdt.api.folding import cross_validate

        settings = self._settings(version)
        return cross_validate(self._handle, settings, folds, group, jobs, budget(memory))

    def compare(
        self,
        folds: int = 5,
        *,
        group: str | None = None,
        seed: int | None = None,
        rows: int = 100_000,
        jobs: int | None = None,
        memory: str | int | None = None,
    ) -> "list[Contender]":
        """Every learner on the same folds, of a sample of `rows` if the set has more.

        The columns that the current version ignores are left out.
        """
        from fdt.api.folding import compare

        settings = self._settings(None)
        if seed is not None:
            settings = replace(settings, seed=checked_seed(seed))
        return compare(self._handle, settings, folds, group, jobs, budget(memory), rows)

    def explain(
        self,
        row: int | str | None = None,
        *,
        decision: int | None = None,
        version: int | None = None,
        fixed: Collection[str] = (),
    ) -> "DecisionExplained":
        """A row's latest decision, or the one with this number, under the version that made it.

        A row that has none is explained as it stands, by the current version.
        """
        from fdt.api.explaining import DecisionExplained, explain_row, stored_row

        if row is None and decision is None:
            raise FdtError(
                "Say what to explain: --row ID, --decision N, or values as COLUMN=VALUE."
            )
        with self._handle.reading() as tables:
            found = decisions.find(tables, None if row is None else str(row), decision)
            number = found.version if found and version is None else version
            model = read_model(self._handle, tables, number)
            (found.load if found else tables.load).check_serves(model.model, model.version)
            inputs = found.inputs if found else stored_row(tables, str(row))
        made = found if found and found.version == model.version else None
        return DecisionExplained(
            **vars(explain_row(model, inputs, fixed)),
            id=inputs[0][0].as_py(),
            version=model.version,
            decision=made.number if made else None,
            decided_at=made.decided_at if made else None,
        )

    def review(self, limit: int = 50) -> pa.Table:
        """The decisions on cases that most need a human. Fill in `label` for `rulings.add`."""
        from fdt.api.reviewing import review

        return review(self._handle, limit)

    def _settings(self, version: int | None) -> Settings:
        with self._handle.reading() as tables:
            if version is None:
                return settings_of(versions.current(tables.session))
            return settings_of(versions.find(tables.session, version))
