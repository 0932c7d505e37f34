"""The graph of the present, which is derived from the records and kept beside them."""
