"""Turns a Gatus configuration into a checklist. It reads files and runs nothing. Start at `importing.py`."""
