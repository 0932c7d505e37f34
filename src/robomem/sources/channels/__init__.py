"""Makes mono sound of several channels, by what each of them holds."""
