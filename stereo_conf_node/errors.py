"""The errors that a user can act on. Each message names the value and the fix."""


class StereoError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(StereoError, ValueError):
    """A setting, image, calibration or file cannot be used."""


class BackendError(StereoError, RuntimeError):
    """The requested back end cannot start on this machine, or has failed."""


def in_a_line(error: BaseException) -> str:
    """Another library's message, fit to quote in one of ours."""
    return " ".join(str(error).split())
