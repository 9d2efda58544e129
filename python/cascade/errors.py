"""What the package raises and warns with."""

import sys
import warnings


class CascadeError(ValueError):
    """A mistake in a file, an argument or an option. The message says how to mend it.

    Attributes:
        culprit: The key or the value at fault, if it is one word. An experiment looks it up in
            its file, to name the line.
    """

    def __init__(self, *message: object, culprit: str | None = None) -> None:
        super().__init__(*message)
        self.culprit = culprit


class DivergedError(CascadeError):
    """Training blew up. The model keeps the weights of its last whole epoch."""


class CascadeWarning(UserWarning):
    """Something is probably not what was meant, but the work can go on."""


class DivergedWarning(CascadeWarning):
    """Some members of a population blew up, and the rest went on."""


def warn(message: str | CascadeWarning, kind: type[CascadeWarning] = CascadeWarning) -> None:
    """Warn from the line of the user's program that led here."""
    frame, level = sys._getframe(1), 2
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("cascade."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, kind, stacklevel=level)
