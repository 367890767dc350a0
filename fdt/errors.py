"""The one exception that fdt raises on purpose, and the one warning."""


class FdtError(ValueError):
    """A refusal. Its message is one line that names the cause and the remedy.

    It is a ValueError because scikit-learn expects one from an estimator that is given bad input.
    """


class FdtWarning(UserWarning):
    """The work was done, but the user should know something about the result."""
