"""What moto does not create, or creates without looking."""

import copy

import pytest

from infra.harness.template import ROOT, Template, build_folder
from ivy_heartbeat.app.lambda_handler import CLOSING_SECONDS
from ivy_heartbeat.app.wiring import BEAT_SECONDS
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.task import MAX_TIMEOUT
from tests.aws import create_table
from tests.infra.fixtures import require_build


@pytest.fixture(scope="module")
def template():
    require_build()
    return Template(build_folder())


def test_the_table_is_the_one_that_the_blackboard_is_tested_on(template):
    class Client:
        def create_table(self, TableName, **schema):
            self.schema = schema

    create_table(client := Client())
    table = copy.deepcopy(template.only("AWS::DynamoDB::Table"))

    assert table.pop("BillingMode")["Fn::If"] == [
        "IsFreeTier",
        "PROVISIONED",
        client.schema.pop("BillingMode"),
    ]
    capacities = [
        each.pop("ProvisionedThroughput")["Fn::If"] for each in (table, *table["GlobalSecondaryIndexes"])
    ]
    assert all(
        (when, otherwise) == ("IsFreeTier", {"Ref": "AWS::NoValue"}) for when, _, otherwise in capacities
    )
    for unit in ("ReadCapacityUnits", "WriteCapacityUnits"):
        assert sum(capacity[unit] for _, capacity, _ in capacities) == 25  # which are free
    assert {key: table[key] for key in client.schema} == client.schema
    assert table["TimeToLiveSpecification"] == {"AttributeName": "expires_at", "Enabled": True}
    assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]


@pytest.mark.parametrize("name", ["Table", "Bucket"])
def test_what_holds_data_outlives_the_stack(template, name):
    assert template[name]["DeletionPolicy"].startswith("Retain")
    assert template[name]["UpdateReplacePolicy"] == "Retain"


def test_the_bucket_is_private_and_versioned(template):
    bucket = template.only("AWS::S3::Bucket")
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert bucket["VersioningConfiguration"] == {"Status": "Enabled"}


def test_every_function_is_built_has_the_layer_and_logs_to_a_group_that_expires(template):
    (layer,) = template.of_type("AWS::Lambda::LayerVersion")
    for name, function in template.functions.items():
        assert (build_folder() / name / "app.py").is_file()
        assert (function["Runtime"], function["Architectures"]) == ("python3.13", ["arm64"])
        assert function["Layers"] == [{"Ref": layer}]
        assert "RetentionInDays" in template[function["LoggingConfig"]["LogGroup"]["Ref"]]["Properties"]
        assert "ReservedConcurrentExecutions" not in function  # a new account cannot deploy it
    assert "LAYER_ARCH ?= aarch64" in (ROOT / "layers" / "core" / "Makefile").read_text()


def test_the_layer_fits_on_lambda_and_brings_its_bytecode(template):
    layer = build_folder() / "CoreLayer"
    assert sum(path.stat().st_size for path in layer.rglob("*") if path.is_file()) < 200_000_000
    for package in ("ivy_heartbeat", "botocore"):
        assert (layer / "python" / package / "__pycache__" / "__init__.cpython-313.pyc").is_file()


def test_a_tick_comes_every_minute_and_is_never_retried(template):
    rule, invoking = (
        template["BeatFunctionTick"]["Properties"],
        template.only("AWS::Lambda::EventInvokeConfig"),
    )
    (target,) = rule["Targets"]
    assert (rule["ScheduleExpression"], target["Arn"]["Fn::GetAtt"][0]) == ("rate(1 minute)", "BeatFunction")
    for policy in (target["RetryPolicy"], invoking):
        assert (policy["MaximumRetryAttempts"], policy["MaximumEventAgeInSeconds"]) == (0, 60)


def test_each_function_has_the_time_for_its_longest_work(template):
    usable = {name: function["Timeout"] - CLOSING_SECONDS for name, function in template.functions.items()}
    assert min(usable["BeatFunction"], usable["WorkerFunction"]) > BEAT_SECONDS
    assert usable["CheckWorkerFunction"] > MAX_TIMEOUT / SECOND + 60  # after claiming a whole batch


def test_each_queue_outwaits_its_worker_and_has_a_dead_letter_queue(template):
    sources = template.queue_sources()
    assert {source.function: source.batch_size for source in sources} == {
        "WorkerFunction": 10,
        "CheckWorkerFunction": 1,
    }
    for source in sources:
        queue = template[source.queue]["Properties"]
        assert queue["VisibilityTimeout"] >= 6 * template.functions[source.function]["Timeout"]
        assert queue["RedrivePolicy"]["deadLetterTargetArn"] == {"Fn::GetAtt": ["DeadLetterQueue", "Arn"]}
    for mapping in template.of_type("AWS::Lambda::EventSourceMapping").values():
        assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]


def test_the_topic_hears_of_a_stopped_beat_a_failing_beat_a_stopped_worker_and_dead_letters(template):
    alarms = {alarm["MetricName"]: alarm for alarm in template.of_type("AWS::CloudWatch::Alarm").values()}
    assert {metric: alarm["Dimensions"][0]["Value"] for metric, alarm in alarms.items()} == {
        "Invocations": {"Ref": "BeatFunction"},
        "Errors": {"Ref": "BeatFunction"},
        "NumberOfMessagesDeleted": {"Fn::GetAtt": ["JobsQueue", "QueueName"]},
        "ApproximateNumberOfMessagesVisible": {"Fn::GetAtt": ["DeadLetterQueue", "QueueName"]},
    }
    assert all(alarm["AlarmActions"] == [{"Ref": "AlertTopic"}] for alarm in alarms.values())
    assert alarms["Invocations"]["TreatMissingData"] == "breaching"  # a stopped beat reports nothing at all
    assert template.only("AWS::SNS::Subscription")["Endpoint"] == {"Ref": "AlertEmail"}


def test_a_stopped_worker_is_noticed_within_ten_minutes_and_an_idle_one_is_not(template):
    alarm, rule = template["WorkerStoppedAlarm"]["Properties"], template["WorkerTestRule"]["Properties"]
    minutes = alarm["Period"] * alarm["EvaluationPeriods"] / 60
    assert (alarm["ComparisonOperator"], alarm["Threshold"]) == ("LessThanThreshold", 1)
    assert minutes + 3 <= 10  # the metric takes a while to arrive
    assert (rule["ScheduleExpression"], minutes) == ("rate(2 minutes)", 6)  # so one lost message is no alarm

    (statement,) = template.only("AWS::SQS::QueuePolicy")["PolicyDocument"]["Statement"]
    assert statement["Resource"] == rule["Targets"][0]["Arn"] == {"Fn::GetAtt": ["JobsQueue", "Arn"]}
    assert (statement["Principal"], statement["Action"]) == (
        {"Service": "events.amazonaws.com"},
        "sqs:SendMessage",
    )
    assert statement["Condition"] == {
        "ArnEquals": {"aws:SourceArn": {"Fn::GetAtt": ["WorkerTestRule", "Arn"]}}
    }


def test_the_outputs_name_every_rule_and_alarm_for_doctor(template):
    for output, kind in (("RuleNames", "AWS::Events::Rule"), ("AlarmNames", "AWS::CloudWatch::Alarm")):
        _, listed = template.json["Outputs"][output]["Value"]["Fn::Join"]
        assert {each["Ref"] for each in listed} == template.of_type(kind).keys()


def test_the_api_has_one_stage_which_is_throttled_and_a_generated_token(template):
    (settings,) = template.only("AWS::ApiGateway::Stage")["MethodSettings"]
    assert (settings["ResourcePath"], settings["HttpMethod"]) == ("/*", "*")
    assert template.json["Parameters"][settings["ThrottlingRateLimit"]["Ref"]]["Default"] > 0
    assert "StageName" not in template.only("AWS::ApiGateway::Deployment")
    assert template.only("AWS::SecretsManager::Secret")["GenerateSecretString"]["PasswordLength"] >= 32


@pytest.mark.parametrize(
    ("path", "function"),
    [
        ("/api/v1/brain/heartbeat/tasks/a%2Fb/run", "TasksApiFunction"),
        ("/api/v1/ping/token/start", "TasksApiFunction"),
        ("/api/v1/openapi.json", "TasksApiFunction"),
        ("/api/v1/brain/knowledge", "KnowledgeApiFunction"),
        ("/api/v1/brain/sync/status", "KnowledgeApiFunction"),
        ("/api/v1/personas", "PersonaApiFunction"),
        ("/api/v1/personas/ivy/messages", "PersonaApiFunction"),
        ("/api/v1/human/topics", "PersonaApiFunction"),
        ("/", "DashboardFunction"),
        ("/personalities", "DashboardFunction"),
    ],
)
def test_a_path_leads_to_its_function(template, path, function):
    assert template.route(path)[1] == function
