"""The error that users are meant to read."""


class RgbirError(Exception):
    """A fault in the input or the set-up. Its message names the file, topic or value.

    Commands and nodes show the message alone; any other exception is a bug, with its traceback.
    """
