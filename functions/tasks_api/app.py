"""The routes for tasks, their history, pings and reminders, and the OpenAPI document."""

from ivy_heartbeat.app.api import heartbeat, history, openapi
from ivy_heartbeat.app.api.app import api_handler
from ivy_heartbeat.app.api.heartbeat import mutes_router, pings_router, reminders_router

handler = api_handler(
    heartbeat.heartbeat_router, history.router, mutes_router, pings_router, reminders_router, openapi.router
)
