"""Posts each notice to a URL, as JSON."""

import json

from ivy_heartbeat.alerts.channels.base import REFUSING_STATUSES, NotDelivered, RefusedForGood, SendRequest
from ivy_heartbeat.model.clock import iso
from ivy_heartbeat.model.job import Notice
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.net.fetch import Request, fetch


def send(request: SendRequest) -> None:
    [notice] = request.message.notices
    post = Request(
        request.target,
        method="POST",
        headers={"Content-Type": "application/json", "Idempotency-Key": notice.id},
        body=json.dumps(_payload(notice)).encode(),
        follow_redirects=False,  # a redirect to a login page would answer 200 and deliver nothing
        max_bytes=0,
    )
    status = fetch(post, request.deadline).status
    if status in REFUSING_STATUSES:
        raise RefusedForGood(f"the webhook answered {status}")
    if not 200 <= status < 300:
        remedy = ", a redirect. Give the address that it leads to" if 300 <= status < 400 else ""
        raise NotDelivered(f"the webhook answered {status}{remedy}")


def _payload(notice: Notice) -> JsonObject:
    payload: JsonObject = {
        "id": notice.id,
        "kind": notice.kind,
        "check": notice.check,
        "status": notice.status,
        "severity": notice.severity,
        "message": notice.message,
        "timestamp": iso(notice.created_at),
    }
    if notice.persona_id is not None:
        payload |= {"personaId": notice.persona_id, "messageId": notice.message_id, "topic": notice.topic}
    return payload
