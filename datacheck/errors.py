"""The exceptions that datacheck raises on purpose."""


class DatacheckError(Exception):
    """The base of them all."""


class UsageError(DatacheckError, ValueError):
    """The work could not be done as asked. The message is one line that names the cause."""
