"""Stored reminders, and what the day holds: its reminders and its agenda."""
