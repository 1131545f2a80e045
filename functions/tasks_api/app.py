"""The routes for tasks, pings and reminders, and the OpenAPI document."""

from ivy_heartbeat.api import heartbeat, openapi, pings, reminders
from ivy_heartbeat.api.app import api_handler

handler = api_handler(heartbeat.router, pings.router, reminders.router, openapi.router)
