"""Failures that a user can mend. Each message says what is wrong and what to do."""


class DecibanError(Exception):
    exit_code = 1
    code = "refused"
    """Names the kind of failure in a reply on the control socket."""


class UsageError(DecibanError):
    exit_code = 2
    code = "usage"


class UnreachableError(DecibanError):
    exit_code = 69
    code = "unreachable"


class DeniedError(DecibanError):
    exit_code = 77
    code = "denied"


class ConfigError(DecibanError):
    exit_code = 78
    code = "config"


class StorageError(DecibanError):
    code = "storage"


class DamagedError(StorageError):
    """The database cannot be used. The exit code tells systemd that a restart would not help."""

    exit_code = 78


class NotReadyError(DecibanError):
    """There is no model to score with just now. Mail is deferred."""

    code = "unavailable"


class CappedError(DecibanError):
    code = "capped"
