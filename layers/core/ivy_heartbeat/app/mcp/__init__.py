"""The MCP server, through which the user's own assistant reads and uses ivy-heartbeat.

`server` lists the tools. A tool's docstring is its description, and is written for the assistant.
"""
