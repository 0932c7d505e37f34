"""The typed read operators (`where`, `search`, `count` and others), over a read-only snapshot."""
