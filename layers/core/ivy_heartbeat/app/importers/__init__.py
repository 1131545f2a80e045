"""Turn another monitor's configuration into a checklist."""
