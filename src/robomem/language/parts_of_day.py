"""The one definition of "morning", "afternoon", "evening" and "night"."""

#: The hour at which each part starts and the hour at which it ends, counted from local midnight.
#: Neighbours overlap, as they do in speech, and the night ends on the next day.
PARTS_OF_DAY = {
    "morning": (5, 12),
    "afternoon": (12, 18),
    "evening": (17, 24),
    "night": (22, 29),
}


def part_of_day(hour: int) -> str:
    """Return the part of the day for a local hour (0 to 23). In an overlap, the later one wins."""
    return min(PARTS_OF_DAY, key=lambda part: (hour - PARTS_OF_DAY[part][0]) % 24)
