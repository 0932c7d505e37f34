"""The slots whose words do not matter: only that the planner found such words in the question."""

MARKERS = (
    *("failure", "success"),
    *("first", "last", "longest", "shortest"),
    *("total", "usual", "tries", "ended"),
)
