"""Lists the routers for `openapi.all_routers`, which adds its own. Each Lambda imports only a few."""

from ivy_heartbeat.api import (
    heartbeat,
    history,
    knowledge,
    memories,
    mutes,
    persona_human,
    personas,
    pings,
    reminders,
    sync,
)

ALL = (
    heartbeat.router,
    history.router,
    mutes.router,
    pings.router,
    reminders.router,
    knowledge.router,
    memories.router,
    sync.router,
    personas.router,
    persona_human.router,
)
