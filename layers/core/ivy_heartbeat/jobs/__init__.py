"""Runs stored jobs, and carries the messages that announce them."""
