"""The routes for knowledge, memories and sync."""

from ivy_heartbeat.app.api.app import api_handler
from ivy_heartbeat.app.api.brain import knowledge_router, memories_router, sync_router

handler = api_handler(knowledge_router, memories_router, sync_router)
