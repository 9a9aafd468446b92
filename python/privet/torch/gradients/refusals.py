"""How a use of a parameter is refused."""

ONE_AT_A_TIME = "Or pass microbatch_size=1, which is slower but takes any model."


class UnsupportedError(Exception):
    """Says what is wrong with a use of a parameter, and the way out."""
