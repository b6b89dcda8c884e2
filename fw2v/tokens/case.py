"""The rule of `-lowercase 1`."""


def lower_case(text: str, text_rules: int) -> str:
    """Return `text` in lower case. Unicode's own rule gives İ a second, combining dot."""
    return text.lower().replace("i\u0307", "i") if text_rules > 1 else text.lower()
