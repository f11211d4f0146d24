"""Our sentences put a command in `backticks`, for the command line. The window puts it in “quotes”."""

import re

# A command may have backticks of its own, and so may what is in quotes already.
_QUOTED = re.compile(r"“[^”\n]*”|(?<![^\s(])`((?:[^`\n]|`[^`\s][^`\n]*`)+?)`(?![^\s.,;:)])")


def with_quotes(sentence: str) -> str:
    """Use it on our own sentences only. What an agent or the user wrote is shown as it is."""
    return _QUOTED.sub(lambda found: f"“{found[1]}”" if found[1] else found[0], sentence)
