"""The reasoner's services, and its Reason action."""
