"""Lists every router, for `serve` and the OpenAPI document. Each Lambda imports only its own."""

from ivy_heartbeat.api import heartbeat, knowledge, memories, openapi, persona_human, personas, pings, sync

ALL = (
    heartbeat.router,
    pings.router,
    knowledge.router,
    memories.router,
    sync.router,
    personas.router,
    persona_human.router,
    openapi.router,
)
