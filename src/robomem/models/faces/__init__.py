"""Face detection, embeddings and landmarks."""
