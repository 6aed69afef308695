"""The two failures that reach users as a message instead of a traceback."""


class InputError(ValueError):
    """A user's file, option or argument is wrong. The message names the cause and a likely mend."""


class OperationError(RuntimeError):
    """The input was sound but the work failed: a broker, port, disk or station let us down."""
