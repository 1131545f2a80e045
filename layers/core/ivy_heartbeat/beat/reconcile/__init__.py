"""Keeps the stored tasks in line with the checklist."""
