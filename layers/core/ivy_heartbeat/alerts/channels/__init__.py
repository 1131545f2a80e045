"""One module for each kind of channel. Each has a `send(request)`."""
