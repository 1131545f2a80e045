"""Starts the commands that a checklist names, for checks, watches and channels."""
