"""The web pages. They call the same services as the API, and have no rules of their own."""
