"""The `fdt` command. Commands import the API only when they run, so that help is instant."""

import warnings
from typing import Any

import click

from fdt.cli import deciding, deploying, learning, ruling, sets, versions
from fdt.cli.context import Context
from fdt.errors import FdtError, FdtWarning


class _Fdt(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of a day's work, not of the alphabet."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("always", FdtWarning)
                warnings.showwarning = lambda message, *_, **__: ctx.obj.say(f"Warning: {message}")
                return super().invoke(ctx)
        except FdtError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(
                f"{error.strerror or error}: {error.filename or ''}"
            ) from None
        except MemoryError:
            raise click.ClickException("Out of memory. Try fewer rows, rules or trees.") from None


@click.group(
    cls=_Fdt, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.option(
    "--db",
    metavar="TARGET",
    help="A DuckDB file or a URL such as mysql://ana@host:3306, with the password in "
    "FDT_PASSWORD. The default is FDT_DB, or else fdt.duckdb.",
)
@click.version_option(package_name="fuzzydt", prog_name="fdt")
@click.pass_context
def main(ctx: click.Context, db: str | None) -> None:
    """Fuzzy decision trees that live in the database.

    \b
    Example:
      fdt demo
    """
    ctx.obj = ctx.with_resource(Context(db))


for _module in (sets, learning, deciding, ruling, versions, deploying):
    for _command in _module.COMMANDS:
        main.add_command(_command)
