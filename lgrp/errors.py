"""The one exception that is shown without a traceback."""


class UserError(Exception):
    """A mistake in the settings or the data. The message says how to put it right."""
