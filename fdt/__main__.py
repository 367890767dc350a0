"""The process behind `fdt` and `python -m fdt`."""

import atexit
import gc


def run() -> None:
    # Libraries make objects by the hundred thousand that last to the end. Searching those for
    # garbage, while they are imported and again on exit, would take a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)

    from fdt.cli.main import main

    main(prog_name="fdt")


if __name__ == "__main__":
    run()
