"""Parsing of English time expressions, and shared wording. It imports only `records`."""
