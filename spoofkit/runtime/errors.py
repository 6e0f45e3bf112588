"""The error that the user can put right."""

import re


class SpoofkitError(ValueError):
    """Bad input or a refused request. Commands and notebooks show it without a traceback."""

    def _render_traceback_(self) -> list[str]:
        """In a notebook, an option is a parameter."""
        text = str(self).replace(" (PPI= for make)", "")
        return ["SpoofkitError: " + re.sub(r"--(ppi|sensor|seed)\b", r"the parameter `\1`", text)]
