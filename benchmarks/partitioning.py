"""Whether partitioning `train` on MySQL would speed up what fdt asks of it."""

import argparse
from collections.abc import Callable

import fdt
from benchmarks.harness import print_table
from benchmarks.processes import cpu_clock
from fdt.datasets.synthetic import modem
from fdt.store.servers import server_at

SET, REPEATS, PARTS = "benchmark_partitioning", 3, 8
SOME_KEYS = f"id IN ({', '.join(map(str, range(1, 400_000, 20)))})"
QUERIES = {
    "ranges per class": "SELECT MIN(latency_ms), MAX(jitter_ms) FROM copy GROUP BY quality",
    "read in key order": "SELECT SUM(x) FROM (SELECT jitter_ms AS x FROM copy ORDER BY id "
    "LIMIT 1000000) AS in_order",
    "find 20,000 keys": f"SELECT SUM(jitter_ms) FROM copy WHERE {SOME_KEYS}",
    "delete 20,000 keys": f"DELETE FROM copy WHERE {SOME_KEYS}",
}
_RANGES = (f"PARTITION p{i} VALUES LESS THAN ({52_000 * (i + 1)})" for i in range(PARTS))
# MySQL wants the partitioning column in the primary key.
LAYOUTS = {
    "not partitioned": "(PRIMARY KEY (id))",
    "by range of the key": f"(PRIMARY KEY (id)) PARTITION BY RANGE (id) ({', '.join(_RANGES)})",
    "by hash of the key": f"(PRIMARY KEY (id)) PARTITION BY HASH (id) PARTITIONS {PARTS}",
    "by class": f"(PRIMARY KEY (id, quality)) PARTITION BY KEY (quality) PARTITIONS {PARTS}",
}


def seconds(run: Callable[[str], object], query: str, clock: Callable[[], float]) -> float:
    run("BEGIN")
    start = clock()
    run(query)
    spent = clock() - start
    run("ROLLBACK")
    return spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mysql", required=True, metavar="URL", help="a server on this machine")
    url = parser.parse_args().mysql
    db, clock, rows = fdt.connect(url), cpu_clock(url), []
    db.load(SET, modem())
    with server_at(url).session("read") as session:
        session.run(f"USE fdt_{SET}")
        for name, layout in LAYOUTS.items():
            session.run(f"CREATE TABLE copy {layout} AS SELECT * FROM train")
            least = (
                min(seconds(session.run, query, clock) for _ in range(REPEATS))
                for query in QUERIES.values()
            )
            rows.append((name, *(f"{each:.2f}" for each in least)))
            session.run("DROP TABLE copy")
    db.drop(SET)
    print_table("The modem set's rows, in CPU seconds", ("", *QUERIES), rows)


if __name__ == "__main__":
    main()
