"""The REST API, as a function from an API Gateway proxy event to its response."""
