"""Tells workers that queues have new jobs."""

import logging
from collections.abc import Iterable

from ivy_heartbeat.model.message import Message, MessageQueue

logger = logging.getLogger(__name__)


def announce_jobs(message_queue: MessageQueue, queues: Iterable[str]) -> None:
    """Sends one message for each queue. If one is lost, its jobs stay due and the next tick finds them."""
    if unsent := message_queue.send([Message("jobs", queue=queue) for queue in sorted(queues)]):
        logger.warning("could not queue the jobs of %d queues; the next tick tries again", len(unsent))
