"""Navigation goals: where to stand to reach a thing, and where to search for one."""
