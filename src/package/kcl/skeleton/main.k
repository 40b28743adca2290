"""A schema that describes a greeting."""

schema Greeting:
    """Something to say.

    Attributes
    ----------
    text : str, default is "Hello", required
        What to say.

    Examples
    --------
    welcome = Greeting {
        text = "Welcome"
    }
    """
    text: str = "Hello"

    check:
        len(text) > 0, "text must not be empty"
