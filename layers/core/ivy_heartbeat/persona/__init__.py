"""Personas that reach out. What this module exports is the whole public Python API."""

from ivy_heartbeat.blackboard.personas import Persona
from ivy_heartbeat.llm.completion import Prompt
from ivy_heartbeat.model.job import Job, ModelRequest
from ivy_heartbeat.persona.data import HeartbeatCheckData
from ivy_heartbeat.persona.prompts import build_heartbeat_check_prompt
from ivy_heartbeat.persona.steps import HeartbeatOutcome, handle_heartbeat_check

__all__ = [
    "HeartbeatCheckData",
    "HeartbeatOutcome",
    "Job",
    "ModelRequest",
    "Persona",
    "Prompt",
    "build_heartbeat_check_prompt",
    "handle_heartbeat_check",
]
