"""The form in which names are compared."""

import re
import unicodedata


def name_key(name: str) -> str:
    """What two spellings of one name share: no case, outer punctuation or extra spaces."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.findall(r"\w+", folded)) or folded.strip()
