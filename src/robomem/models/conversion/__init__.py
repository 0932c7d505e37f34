"""One-time conversions of published weights into runnable files, each in its own process."""
