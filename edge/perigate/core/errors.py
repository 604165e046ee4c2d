"""Errors that a user can mend. Their text is complete, and is shown without a traceback."""


class PerigateError(Exception):
    """Base of all errors that perigate raises on purpose."""


class InputError(PerigateError):
    """One picture, video or person has no answer. The rest of a batch can go on."""


class SetupError(PerigateError):
    """The bundle, endpoint, configuration or an option is wrong, so nothing can go on."""


class CameraError(PerigateError):
    """The camera or stream cannot be opened, or has stopped for good."""


class StorageError(PerigateError):
    """The gallery or the audit log cannot be read or written."""


class DamagedError(StorageError):
    """The file is damaged, so trying again will not help."""
