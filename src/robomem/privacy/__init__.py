"""What may be recorded, who may be told, and erasure."""
