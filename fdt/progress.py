"""How long work reports to whoever is waiting, without printing anything itself."""


class Progress:
    """Ignores every report. The command line passes a subclass that draws them."""

    def step(self, task: str, done: float, total: float | None = None) -> None:
        """`done` units of `task` are finished, out of `total` if that is known."""

    def note(self, message: str) -> None:
        """Something worth one line, such as why boosting stopped early."""


SILENT = Progress()
