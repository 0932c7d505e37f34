"""The vision, hearing, memory and reasoner nodes, and the parts that only they use."""
