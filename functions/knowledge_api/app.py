"""The routes for knowledge, memories and sync."""

from ivy_heartbeat.app.api import brain
from ivy_heartbeat.app.api.app import api_handler

handler = api_handler(brain.router)
