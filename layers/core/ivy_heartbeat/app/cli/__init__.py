"""The command line. It has no rules of its own."""
