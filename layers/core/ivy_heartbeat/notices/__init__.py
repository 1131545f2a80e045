"""Decides when the user is told about a task, and delivers the notices."""
