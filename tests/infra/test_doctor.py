"""Breaks a stack in each way that `doctor` knows. No function runs: the command only looks from outside."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from infra.harness.stack import STACK_NAME
from ivy_heartbeat.app.cli.main import cli
from ivy_heartbeat.app.doctor.stack import examine_alarms
from ivy_heartbeat.app.wiring import Local
from ivy_heartbeat.blackboard.activity import Pulse
from ivy_heartbeat.model.clock import system_clock
from tests.servers.http import Reply
from tests.world import markdown

SECRET = "hunter2-hunter2"
SITE = {"type": "http", "url": "https://example.org/", "headers": {"X-Key": "${env:KEY}"}}


class Stack:
    """A sound one. Nothing ticks on it, so its checklist is never run."""

    def __init__(self, harness, patch, **parameters):
        harness.reset(**{"AlertEmail": "me@example.org"} | parameters)
        self.harness, self.aws, self.outputs, self.patch = harness, harness.aws, harness.outputs, patch
        self.lambdas = harness.lambda_api.settings
        for name, value in harness.user_environ().items():
            patch.setenv(name, value)
        harness.subscribe()
        harness.board().pulse.save(Pulse(last_tick_at=system_clock()))
        self.expire(True)
        self.put_secret("KEY", SECRET)
        self.write()

    def write(self, tasks=None, **settings):
        self.harness.put_checklist(markdown(tasks or {"Site": SITE}, **settings))

    def put_secret(self, name, value, **options):
        name = self.outputs["SecretsPrefix"] + name
        self.aws("ssm").put_parameter(Name=name, Value=value, Type="SecureString", Overwrite=True, **options)

    def expire(self, enabled):
        self.aws("dynamodb").update_time_to_live(
            TableName=self.outputs["TableName"],
            TimeToLiveSpecification={"Enabled": enabled, "AttributeName": "expires_at"},
        )

    def count(self, namespace, metric, **dimensions):
        datum = {
            "MetricName": metric,
            "Dimensions": [{"Name": name, "Value": value} for name, value in dimensions.items()],
            "Timestamp": datetime.now(UTC) - timedelta(minutes=5),
            "Value": 7,
        }
        self.aws("cloudwatch").put_metric_data(Namespace=namespace, MetricData=[datum])

    def send(self, queue, count):
        entries = [{"Id": str(number), "MessageBody": "{}"} for number in range(min(count, 10))]
        for _ in range(max(1, count // 10)):
            self.aws("sqs").send_message_batch(QueueUrl=self.outputs[queue], Entries=entries)

    def unsubscribe(self):
        for each in self.aws("sns").list_subscriptions()["Subscriptions"]:
            self.aws("sns").unsubscribe(SubscriptionArn=each["SubscriptionArn"])

    def doctor(self):
        """Gives the exit status, and all that is not ok."""
        run = CliRunner().invoke(cli, ["doctor", "--stack", STACK_NAME, "--json"], catch_exceptions=False)
        assert SECRET not in run.output
        self.items = json.loads(run.stdout)["items"]
        assert all(each["remedy"] for each in self.items if each["level"] != "ok")
        return run.exit_code, [each for each in self.items if each["level"] != "ok"]

    def unnamed(self, *expected):
        """Those of these areas, levels and words that `doctor` does not give."""
        found = self.doctor()[1]
        return [
            (area, level, words, found)
            for area, level, words in expected
            if not any(
                (each["area"], each["level"]) == (area, level)
                and words in f"{each['message']} {each['remedy']}"
                for each in found
            )
        ]


@pytest.fixture
def stack(harness_session, monkeypatch):
    return Stack(harness_session, monkeypatch)


def test_a_sound_stack_has_no_fault_and_is_only_read(stack):
    before = len(stack.harness.calls("user"))

    assert stack.doctor() == (0, [])

    assert [each["area"] for each in stack.items] == [
        *("ticks", "checklist", "channels", "secrets", "model"),
        *("table", "rules", "queues", "subscription", "alarms", "concurrency"),
    ]
    operations = {call.operation.partition(":")[2] for call in stack.harness.calls("user")[before:]}
    assert len(operations) > 10
    assert not [
        each for each in operations if not each.startswith(("Get", "List", "Describe", "Query", "BatchGet"))
    ]


def test_what_is_switched_off_is_named(stack):
    stack.aws("events").disable_rule(Name="BeatFunctionTick")
    stack.lambdas.triggers["WorkerFunction"]["State"] = "Disabled"
    stack.lambdas.reserved_concurrency["BeatFunction"] = 0
    alarm = stack.aws("cloudwatch").describe_alarms(AlarmNames=["BeatStoppedAlarm"])["MetricAlarms"][0]
    kept = ("AlarmName", "EvaluationPeriods", "ComparisonOperator", "MetricName", "Namespace", "Period")
    stack.aws("cloudwatch").put_metric_alarm(**{key: alarm[key] for key in kept}, ActionsEnabled=False)
    stack.expire(False)
    stack.unsubscribe()

    assert not stack.unnamed(
        ("rules", "fault", "aws events enable-rule --name BeatFunctionTick"),
        ("queues", "fault", "the jobs queue has no worker: its trigger is disabled"),
        ("concurrency", "fault", "BeatFunction cannot run"),
        ("alarms", "fault", "BeatStoppedAlarm tells nobody"),
        ("table", "warning", "time to live is off"),
        ("subscription", "fault", "--notification-endpoint me@example.org"),
        ("channels", "warning", "no notice can reach a person"),
    )
    assert stack.doctor()[0] == 1


def test_what_is_deleted_is_named(stack):
    stack.aws("events").delete_rule(Name="WorkerTestRule")
    stack.aws("cloudwatch").delete_alarms(AlarmNames=["WorkerStoppedAlarm"])
    stack.aws("sqs").delete_queue(QueueUrl=stack.outputs["ChecksQueueUrl"])
    del stack.lambdas.triggers["WorkerFunction"]
    stack.aws("ssm").delete_parameter(Name=stack.outputs["SecretsPrefix"] + "KEY")
    stack.patch.setenv("KEY", "set in this shell, which is no help to the stack")
    stack.aws("dynamodb").delete_table(TableName=stack.outputs["TableName"])

    assert not stack.unnamed(
        ("rules", "fault", "WorkerTestRule has been deleted"),
        ("alarms", "fault", "WorkerStoppedAlarm has been deleted"),
        ("queues", "fault", "the checks queue has been deleted"),
        ("queues", "fault", "the jobs queue has no worker: its trigger has been deleted"),
        ("secrets", "fault", "aws ssm put-parameter"),
        ("ticks", "fault", "the blackboard cannot be read"),
    )


def test_what_is_overloaded_is_named(stack):
    stack.send("DeadLetterQueueUrl", 2)
    stack.send("ChecksQueueUrl", 100)
    stack.aws("cloudwatch").set_alarm_state(
        AlarmName="BeatFailingAlarm", StateValue="ALARM", StateReason="test"
    )
    stack.count("AWS/Lambda", "Throttles", FunctionName="WorkerFunction")
    table = stack.outputs["TableName"]
    stack.count("AWS/DynamoDB", "WriteThrottleEvents", TableName=table)
    stack.lambdas.account_concurrency = 6

    assert not stack.unnamed(
        ("queues", "fault", "dead-letter queue holds 2 messages"),
        ("queues", "warning", "100 messages wait in the checks queue"),
        ("alarms", "fault", "BeatFailingAlarm is raised: The beat itself failed"),
        ("concurrency", "warning", "turned away 7 calls of WorkerFunction"),
        ("concurrency", "warning", "can run 6 Lambdas at once, and the stack may need 8"),
        ("table", "warning", "throttled 7 requests"),
    )


@pytest.mark.parametrize(
    ("missing_data", "minutes_old", "level"),
    [("breaching", 2, "unknown"), ("breaching", 30, "fault"), ("notBreaching", 2, "fault")],
)
def test_silence_is_no_fault_until_an_alarms_metric_has_had_time_to_start(
    dynamodb_world, missing_data, minutes_old, level
):
    runtime = dynamodb_world.runtime
    cloudwatch = runtime.host.aws("cloudwatch")
    cloudwatch.put_metric_alarm(
        AlarmName="Stopped",
        Namespace="AWS/SQS",
        MetricName="NumberOfMessagesDeleted",
        Statistic="Sum",
        Period=60,
        EvaluationPeriods=6,
        ComparisonOperator="LessThanThreshold",
        Threshold=1,
        TreatMissingData=missing_data,
    )
    cloudwatch.set_alarm_state(AlarmName="Stopped", StateValue="ALARM", StateReason="no data")
    dynamodb_world.clock.set(f"{datetime.now(UTC) + timedelta(minutes=minutes_old):%Y-%m-%dT%H:%M:%S}")

    [found] = examine_alarms(Local(runtime, runtime.message_queue, "", False, {"AlarmNames": "Stopped"}))

    assert (found.level, "15 minutes late" in found.text) == (level, level == "unknown")


def test_what_the_checklist_needs_and_the_stack_lacks_is_named(harness_session, monkeypatch):
    stack = Stack(harness_session, monkeypatch, AlertEmail="", TableCapacity="free-tier")
    stack.unsubscribe()
    stack.put_secret("HOOK", f"http://localhost/{SECRET}")
    stack.put_secret("OWN_KEY", SECRET, KeyId="alias/mine")
    headers = {"A": "${file:key}", "B": "${ssm:/elsewhere/KEY}", "C": "${ssm:OWN_KEY}"}
    tasks = {"Script": {"type": "custom", "command": "uptime"}, "Site": SITE | {"headers": headers}}
    tasks |= {f"Busy {number}": SITE | {"interval": "30s"} for number in range(70)}
    stack.write(
        tasks, channels={"ops": {"webhook": "${env:HOOK}"}}, model={"provider": "bedrock", "name": "big"}
    )

    assert not stack.unnamed(
        ("checklist", "warning", "AllowCommands=true"),
        ("checklist", "warning", "140 results a minute"),
        ("channels", "fault", "channel ops: its webhook is on this machine or its network"),
        ("secrets", "fault", "your files are not on Lambda"),
        ("secrets", "fault", "may read only parameters under"),
        ("secrets", "warning", "${ssm:OWN_KEY} is encrypted with a KMS key"),
        ("model", "fault", "Deploy with BedrockModel=big"),
        ("subscription", "warning", "Deploy with AlertEmail="),
    )


def test_a_part_that_cannot_be_looked_at_is_not_called_sound(stack, site):
    stack.patch.setenv("AWS_ENDPOINT_URL_LAMBDA", site.url("/forbidden"))
    site.routes["*"] = Reply(403, {}, {"x-amzn-ErrorType": "AccessDeniedException"})

    assert not stack.unnamed(("concurrency", "unknown", "failed with AccessDeniedException"))
    assert {each["level"] for each in stack.items if each["area"] in ("rules", "alarms")} == {"ok"}


def test_a_new_stack_is_told_to_push_and_one_of_an_earlier_version_to_deploy(harness_session, monkeypatch):
    monkeypatch.delitem(harness_session.template.json["Outputs"], "RuleNames")
    stack = Stack(harness_session, monkeypatch)
    stack.aws("s3").delete_object(Bucket=stack.outputs["BucketName"], Key="IVY_HEARTBEAT.md")

    assert not stack.unnamed(
        ("stack", "warning", "make deploy"), ("checklist", "fault", "ivy-heartbeat push")
    )
