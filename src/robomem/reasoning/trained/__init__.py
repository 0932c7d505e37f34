"""The on-board policy: trained models plan, read and verify, and operators do what is exact."""
