"""The routes for personas, and for the human's topics and people."""

from ivy_heartbeat.app.api import personas
from ivy_heartbeat.app.api.app import api_handler
from ivy_heartbeat.app.api.personas import persona_human_router

handler = api_handler(personas.personas_router, persona_human_router)
