"""What the package raises and warns with."""


class CascadeError(ValueError):
    """A mistake in a file, an argument or an option. The message says how to mend it."""


class DivergedError(CascadeError):
    """Training blew up. The model keeps the weights of its last whole epoch."""


class CascadeWarning(UserWarning):
    """Something is probably not what was meant, but the work can go on."""
