"""`robomem mcp`: the memory as tools for a language-model planner."""
