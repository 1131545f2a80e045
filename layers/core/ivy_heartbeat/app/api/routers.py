"""Lists the routers for `openapi.all_routers`, which adds its own. Each Lambda imports only a few."""

from ivy_heartbeat.app.api import heartbeat, history, personas
from ivy_heartbeat.app.api.brain import knowledge_router, memories_router, sync_router
from ivy_heartbeat.app.api.heartbeat import mutes_router, pings_router, reminders_router
from ivy_heartbeat.app.api.personas import persona_human_router

ALL = (
    heartbeat.heartbeat_router,
    history.router,
    mutes_router,
    pings_router,
    reminders_router,
    knowledge_router,
    memories_router,
    sync_router,
    personas.personas_router,
    persona_human_router,
)
