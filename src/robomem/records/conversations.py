"""Where a conversation ends, for searching, learning facts and judging secrets alike."""

from datetime import timedelta

#: A longer silence ends a conversation.
MAX_PAUSE = timedelta(minutes=5)
