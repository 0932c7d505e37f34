"""Background upkeep: summaries, routines, deduplication, eviction and anomaly detection."""
