"""The ways by which a notice reaches someone. Each module has a `send(request)`."""
