"""What the command line, the API, the dashboard and the Lambdas share."""
