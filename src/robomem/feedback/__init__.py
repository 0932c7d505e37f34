"""Learning from what a planner reports: answer traces, outcomes and actions."""
