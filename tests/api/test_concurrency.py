"""Several people on one server at the same moment."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.api.examples import ids_in, new_cases


@pytest.fixture(params=["mysql", "mariadb"])
def engine(request):
    return request.param


def at_once(*jobs):
    start = Barrier(len(jobs))
    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(lambda job=job: (start.wait(), job())[1]) for job in jobs]
        return [each.result() for each in running]


def test_two_trainings_make_two_whole_versions_and_a_reader_sees_no_half(loaded):
    loaded.train(max_rules=2).predict(new_cases())
    finished = []

    def train(rules):
        try:
            return [loaded.train(max_rules=rules).version for _ in range(2)]
        finally:
            finished.append(rules)

    def read():
        while len(finished) < 2:
            torn = loaded.sql(
                "SELECT version FROM models AS m "
                "WHERE rules <> (SELECT COUNT(*) FROM rules AS r WHERE r.version = m.version)"
            )
            scores = loaded.sql("SELECT version FROM scores WHERE source = 'cases'")
            assert (torn, len(scores), len({row["version"] for row in scores})) == ([], 20, 1)
            assert loaded.model().n_rules <= 4

    one, other, _ = at_once(lambda: train(3), lambda: train(4), read)
    assert sorted(one + other) == [2, 3, 4, 5]
    assert loaded.model().version == loaded.sql("SELECT version FROM scores")[0]["version"] == 5


def test_two_batches_on_the_same_rows_apply_one_after_the_other(loaded):
    loaded.train().predict(new_cases())
    keys = [*range(1001, 1021), *ids_in(loaded, "test")[:5]]
    batches = at_once(
        lambda: loaded.rulings.add(dict.fromkeys(keys, "good"), yes=True),
        lambda: loaded.rulings.add(dict.fromkeys(keys, "bad"), yes=True),
    )
    assert sorted((each.batch, each.test_rows_used) for each in batches) == [(1, 5), (2, 0)]
    (last,) = {each["label"] for each in loaded.rulings.list(batch=2)}
    ruled = loaded.sql(f"SELECT risk FROM train WHERE customer IN {tuple(keys)}")
    assert ruled == [{"risk": last}] * 25
    assert (len(ids_in(loaded, "train")), len(ids_in(loaded, "test"))) == (115, 25)
