"""Are a stack's own parts as the template made them, and does the account leave them room?"""

from collections.abc import Iterator

from ivy_heartbeat.app.doctor.diagnosis import Diagnosis, fault, ok, unknown, warning
from ivy_heartbeat.app.wiring import Local
from ivy_heartbeat.model.checklist import Settings
from ivy_heartbeat.model.clock import HOUR, MINUTE, SECOND, to_datetime, to_millis
from ivy_heartbeat.model.errors import aws_cause
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.notices.topics import silent_topics

OUTDATED = warning(
    "it was deployed by an earlier version, so its own parts were not looked at", "Run `make deploy`"
)

_QUEUES = {"jobs": "JobsQueueUrl", "checks": "ChecksQueueUrl"}
_BACKLOG = 100  # messages
_BESIDE_CHECK_WORKERS = 3  # the beat, the jobs worker and a request each need a Lambda too
_METRICS_START_WITHIN = 25 * MINUTE  # those of a new queue can lag by 15, and an alarm looks back 10
# A deploy changes only what has changed in the template.
_RECREATE = "A deploy does not bring it back. Create it again as in template.yaml, under the same name"


def examine_table(local: Local) -> Iterator[Diagnosis]:
    name, found = local.outputs["TableName"], []
    expiry = local.runtime.host.aws("dynamodb").describe_time_to_live(TableName=name)["TimeToLiveDescription"]
    if not expiry["TimeToLiveStatus"].startswith("ENABL"):
        command = f"update-time-to-live --table-name {name} --time-to-live-specification"
        remedy = f"Run `aws dynamodb {command} Enabled=true,AttributeName=expires_at`"
        found.append(warning("its time to live is off, so old records are never deleted", remedy))
    places = [{"TableName": name}]
    places += [{"TableName": name, "GlobalSecondaryIndexName": f"index{number}"} for number in (1, 2, 3)]
    throttled = sum(
        _in_last_hour(local, "AWS/DynamoDB", metric, place)
        for place in places
        for metric in ("ReadThrottleEvents", "WriteThrottleEvents")
    )
    if throttled:
        remedy = "After a large push that is expected. If it goes on, deploy with TableCapacity=on-demand"
        found.append(warning(f"it throttled {counted(throttled, 'request')} in the last hour", remedy))
    yield from found or [ok("it has throttled nothing in the last hour")]


def examine_rules(local: Local) -> Iterator[Diagnosis]:
    events, found = local.runtime.host.aws("events"), []
    for name in local.outputs["RuleNames"].split(","):
        try:
            if events.describe_rule(Name=name)["State"] == "DISABLED":
                remedy = f"Run `aws events enable-rule --name {name}`"
                found.append(fault(f"the rule {name} is disabled", remedy))
        except events.exceptions.ResourceNotFoundException:
            found.append(fault(f"the rule {name} has been deleted", _RECREATE))
    yield from found or [ok("the schedules are enabled")]


def examine_queues(local: Local) -> Iterator[Diagnosis]:
    found = [each for name in _QUEUES for each in _queue_trouble(local, name)]
    url = local.outputs["DeadLetterQueueUrl"]
    if dead := int(_queue(local, url)["ApproximateNumberOfMessages"]):
        found.append(
            fault(
                f"the dead-letter queue holds {counted(dead, 'message')} on which a worker kept failing",
                f"Read the log group {local.outputs['LogGroupName']} and mend the cause. "
                f"Then run `aws sqs purge-queue --queue-url {url}`, which loses nothing",
            )
        )
    yield from found or [ok("both have a worker and no backlog, and there are no dead letters")]


def examine_subscription(local: Local) -> Iterator[Diagnosis]:
    host = local.runtime.host
    match silent_topics(Settings(), host):
        case [topic]:
            say = fault if host.alert_email else warning
            yield say(f"{topic.fault}, so nobody gets its alarms or the channel `email`", topic.remedy)
        case _:
            yield ok("the stack's topic has a confirmed subscriber")


def examine_alarms(local: Local) -> Iterator[Diagnosis]:
    names, found = local.outputs["AlarmNames"].split(","), []
    listed = local.runtime.host.aws("cloudwatch").describe_alarms(AlarmNames=names)["MetricAlarms"]
    alarms = {alarm["AlarmName"]: alarm for alarm in listed}
    for name in names:
        if not (alarm := alarms.get(name)):
            found.append(fault(f"the alarm {name} has been deleted", _RECREATE))
            continue
        if not alarm.get("ActionsEnabled", True):
            remedy = f"Run `aws cloudwatch enable-alarm-actions --alarm-names {name}`"
            found.append(fault(f"the alarm {name} tells nobody, since its actions are disabled", remedy))
        if alarm["StateValue"] == "ALARM" and _may_lack_metrics(local, alarm):
            text = f"the alarm {name} is raised, but is new, and its first metrics can be 15 minutes late"
            found.append(unknown(text, "Run `doctor` again half an hour after the deploy"))
        elif alarm["StateValue"] == "ALARM":
            text = f"the alarm {name} is raised: {alarm.get('AlarmDescription', '')}".rstrip(". ")
            found.append(fault(text, "Mend the other faults, or read the log. The alarm then ends by itself"))
    yield from found or [ok(f"none of the {len(names)} is raised")]


def examine_concurrency(local: Local) -> Iterator[Diagnosis]:
    client, found = local.runtime.host.aws("lambda"), []
    triggers = [each for name in _QUEUES for each in _triggers(local, name)]
    workers = [trigger["FunctionArn"].split(":")[6] for trigger in triggers]
    ask_for_more = "Ask for more under Service Quotas, Lambda, Concurrent executions"
    for function in (local.outputs["BeatFunctionName"], *workers):
        if client.get_function_concurrency(FunctionName=function).get("ReservedConcurrentExecutions") == 0:
            remedy = f"Run `aws lambda delete-function-concurrency --function-name {function}`"
            found.append(fault(f"{function} cannot run, since its reserved concurrency is 0", remedy))
        elif count := _in_last_hour(local, "AWS/Lambda", "Throttles", {"FunctionName": function}):
            text = f"Lambda turned away {counted(count, 'call')} of {function} in the last hour"
            found.append(warning(text, ask_for_more))
    check_workers = sum(each.get("ScalingConfig", {}).get("MaximumConcurrency", 0) for each in triggers)
    allowed = client.get_account_settings()["AccountLimit"]["UnreservedConcurrentExecutions"]
    if allowed < (needed := check_workers + _BESIDE_CHECK_WORKERS):
        text = f"the account can run {allowed} Lambdas at once, and the stack may need {needed}"
        found.append(warning(text, f"{ask_for_more}, or deploy with fewer CheckWorkers"))
    yield from found or [ok(f"the account can run {allowed:,} Lambdas at once, and the stack needs {needed}")]


def _may_lack_metrics(local: Local, alarm: JsonObject) -> bool:
    """True for an alarm that silence raises, while it is so new that its metric may not have started."""
    age = local.runtime.clock() - to_millis(alarm["AlarmConfigurationUpdatedTimestamp"])
    return alarm.get("TreatMissingData") == "breaching" and age < _METRICS_START_WITHIN


def _queue_trouble(local: Local, name: str) -> Iterator[Diagnosis]:
    try:
        queue = _queue(local, local.outputs[_QUEUES[name]])
    except Exception as error:
        if aws_cause(error) not in ("AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist"):
            raise
        yield fault(f"the {name} queue has been deleted", _RECREATE)
        return
    triggers = _triggers(local, name)
    if not triggers:
        remedy = "Give its worker an SQS trigger again, as in template.yaml"
        yield fault(f"the {name} queue has no worker: its trigger has been deleted", remedy)
    elif all(each["State"] in ("Disabled", "Disabling") for each in triggers):
        remedy = f"Run `aws lambda update-event-source-mapping --uuid {triggers[0]['UUID']} --enabled`"
        yield fault(f"the {name} queue has no worker: its trigger is disabled", remedy)
    elif (waiting := int(queue["ApproximateNumberOfMessages"])) >= _BACKLOG:
        yield warning(f"{waiting:,} messages wait in the {name} queue", "See `concurrency`, and read the log")


def _queue(local: Local, url: str) -> JsonObject:
    reply = local.runtime.host.aws("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=["All"])
    return dict(reply["Attributes"])


def _triggers(local: Local, queue: str) -> list[JsonObject]:
    """What has Lambda take a queue's messages. The queue is in the same account and region as the topic."""
    name = local.outputs[_QUEUES[queue]].rpartition("/")[2]
    _, partition, _, region, account, _ = local.outputs["AlertTopicArn"].split(":")
    arn = f"arn:{partition}:sqs:{region}:{account}:{name}"
    reply = local.runtime.host.aws("lambda").list_event_source_mappings(EventSourceArn=arn)
    return list(reply["EventSourceMappings"])


def _in_last_hour(local: Local, namespace: str, metric: str, dimensions: dict[str, str]) -> int:
    now = local.runtime.clock()
    reply = local.runtime.host.aws("cloudwatch").get_metric_statistics(
        Namespace=namespace,
        MetricName=metric,
        Dimensions=[{"Name": name, "Value": value} for name, value in dimensions.items()],
        StartTime=to_datetime(now - HOUR),
        EndTime=to_datetime(now),
        Period=HOUR // SECOND,
        Statistics=["Sum"],
    )
    return round(sum(point["Sum"] for point in reply["Datapoints"]))
