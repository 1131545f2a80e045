"""The routes for personas, and for the human's topics and people."""

from ivy_heartbeat.app.api import personas
from ivy_heartbeat.app.api.app import api_handler

handler = api_handler(personas.router)
