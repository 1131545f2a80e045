"""Reconciling: updates the stored tasks to match the checklist. Start at `store.py`."""
