"""Moves whole memories: export, import, backup, and restore from Neo4j."""
