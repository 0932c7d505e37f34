"""Learning from what a planner reports."""
