"""The process behind `fdt` and `python -m fdt`."""

import atexit
import gc
import sys


class _WithoutPandas:
    """Arrow and DuckDB import pandas wherever it is installed, though they work without it."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The fdt command does not load pandas.", name=name)


def run() -> None:
    # Libraries make objects by the hundred thousand that last to the end. Searching those for
    # garbage, while they are imported and again on exit, would take a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if not any(word.startswith(("--spark", "--source")) for word in sys.argv):  # Spark needs it
        sys.meta_path.insert(0, _WithoutPandas())

    from fdt.cli.main import main

    main(prog_name="fdt")


if __name__ == "__main__":
    run()
