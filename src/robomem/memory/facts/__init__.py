"""Semantic memory: extracts facts about entities from speech and notes, and keeps them current."""
