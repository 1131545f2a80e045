"""WorkerFunction and CheckWorkerFunction: a batch of SQS messages."""

from concurrent.futures import ThreadPoolExecutor

from aws_lambda_powertools.utilities.typing import LambdaContext

from ivy_heartbeat.app import wiring
from ivy_heartbeat.app.lambda_handler import budget_for, lambda_handler, log_failure, log_report
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.beat.worker import handle_message
from ivy_heartbeat.blackboard.message_queues import decode_message
from ivy_heartbeat.model.record import JsonObject


@lambda_handler
def handler(event: JsonObject, context: LambdaContext) -> JsonObject:
    runtime, records = wiring.lambda_runtime(), event["Records"]
    # Identical messages are handled once. Different ones run in parallel, so none waits for a slow one.
    bodies = {record["body"] for record in records}
    with ThreadPoolExecutor(max(1, len(bodies))) as pool:
        done = {body: pool.submit(_work, runtime, body, context) for body in bodies}
    failed = [record for record in records if not done[record["body"]].result()]
    return {"batchItemFailures": [{"itemIdentifier": record["messageId"]} for record in failed]}


def _work(runtime: Runtime, body: str, context: LambdaContext) -> bool:
    try:
        message = decode_message(body)
        is_tick = message.kind == "tick"
        budget = budget_for(context, wiring.lambda_beat_seconds()) if is_tick else budget_for(context)
        if report := handle_message(runtime, message, budget):
            log_report(report)
    except Exception as error:
        log_failure(error)
        return False
    return True
