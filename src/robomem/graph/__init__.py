"""Mirrors the memory to a Neo4j graph, and reads what other robots have put there."""
