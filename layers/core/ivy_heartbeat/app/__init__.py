"""The ways in, which have no rules of their own, and the operations that they share."""
