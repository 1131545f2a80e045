"""Parses a checklist, in Markdown or YAML, into settings, tasks and problems. Start at `parse.py`."""
