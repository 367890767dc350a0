"""Writes a synthetic set to a file of any size."""

from itertools import chain
from pathlib import Path

import click
from pyarrow.csv import CSVWriter
from pyarrow.parquet import ParquetWriter

from fdt.datasets import parity, synthetic

RECIPES = synthetic.RECIPES | parity.RECIPES
_WRITERS = {".csv": CSVWriter, ".parquet": ParquetWriter}


@click.command()
@click.argument("name", type=click.Choice(list(RECIPES)))
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--rows", type=click.IntRange(min=1), help="Default: the set's usual size.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def main(name: str, file: Path, rows: int | None, seed: int) -> None:
    """Write a synthetic set to a new FILE that ends in .csv or .parquet.

    Example: python -m fdt.datasets loans loans.csv --rows 5000
    """
    if file.suffix not in _WRITERS:
        raise click.BadParameter("its name must end in .csv or .parquet.", param_hint="FILE")
    batches = RECIPES[name].batches(rows, seed)
    first = next(batches)
    try:
        with file.open("xb") as stream, _WRITERS[file.suffix](stream, first.schema) as writer:
            for batch in chain([first], batches):
                writer.write_batch(batch)
    except OSError as error:
        raise click.ClickException(f"Cannot create {file}: {error.strerror}.") from error


if __name__ == "__main__":
    main()
