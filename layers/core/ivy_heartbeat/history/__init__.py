"""What has happened to each task: its incidents, its changes of status and its uptime."""
