"""The errors and the warning that users can catch."""


class InputError(ValueError):
    """The input cannot be used. The message is one line, with the cause and the remedy."""


class SolverError(RuntimeError):
    """A solver is not available, or returned no weights."""


class ConvergenceWarning(UserWarning):
    """A fit stopped before its certified gap reached `tol`."""
