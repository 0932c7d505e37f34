"""The form in which names are compared."""

import re
import unicodedata


def name_key(name: str) -> str:
    """Return a name in lower case, without punctuation or extra spaces, for comparison."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.findall(r"\w+", folded)) or folded.strip()
