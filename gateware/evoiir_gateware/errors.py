"""The one exception that all four packages raise for something that the user can put right."""


class EvoiirError(ValueError):
    """Bad input or a failed tool or device. The message names the cause and the way out."""
