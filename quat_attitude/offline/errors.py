"""The error that the command line reports as one sentence."""


class InputError(ValueError):
    """A file or an argument cannot be used."""
