"""The routes for tasks, their history, pings and reminders, and the OpenAPI document."""

from ivy_heartbeat.api import heartbeat, history, mutes, openapi, pings, reminders
from ivy_heartbeat.api.app import api_handler

handler = api_handler(
    heartbeat.router, history.router, mutes.router, pings.router, reminders.router, openapi.router
)
