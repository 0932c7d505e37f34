"""Time expressions and wording, each written once. It imports only `records`."""
