"""The errors that the command line reports as one sentence."""


class InputError(ValueError):
    """A file or an argument cannot be used."""


def describe_os_error(error: OSError) -> str:
    return f"{error.filename or 'Could not finish'}: {error.strerror or error}."
