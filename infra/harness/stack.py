"""Creates the template's resources in moto."""

import json
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from infra.harness.calls import ACCOUNT, REGION
from infra.harness.template import Json, Template

STACK_NAME = "ivy-heartbeat"
# The emulator and the gateway stand in for the rest. Given the functions, moto would look for Docker.
_CREATED = (
    "AWS::DynamoDB::Table",
    "AWS::S3::Bucket",
    "AWS::SQS::Queue",
    "AWS::SNS::Topic",
    "AWS::Logs::LogGroup",
)


@dataclass(frozen=True)
class Stack:
    outputs: dict[str, str]
    api_token: str
    queue_urls: dict[str, str]
    environments: dict[str, dict[str, str]]  # by function
    statements: dict[str, list[Json]]  # by function
    triggers: dict[str, Json]  # by function, as Lambda's API lists them


def deploy(template: Template, aws: Callable[[str], Any], parameters: Mapping[str, str]) -> Stack:
    # moto's CloudFormation has no secrets.
    token = secrets.token_hex(24)
    secret = aws("secretsmanager").create_secret(Name=f"{STACK_NAME}-token", SecretString=token)
    stand_ins = {"ApiToken": secret["ARN"], "Api": "local"} | {name: name for name in template.functions}
    # Nor can it make alarms, or rules that call a function. They are made below, under their logical ids.
    rules, alarms = template.of_type("AWS::Events::Rule"), template.of_type("AWS::CloudWatch::Alarm")
    stand_ins |= {name: name for name in (*rules, *alarms)}

    # One more output has moto resolve the references in what it does not create.
    resolved = {
        "queue_urls": {name: {"Ref": name} for name in template.of_type("AWS::SQS::Queue")},
        "environments": {name: each["Environment"]["Variables"] for name, each in template.functions.items()},
        "statements": {name: template.statements(name) for name in template.functions},
        "alarms": alarms,
        "triggers": template.of_type("AWS::Lambda::EventSourceMapping"),
    }
    body = template.json | {
        "Parameters": template.json["Parameters"] | {name: {"Type": "String"} for name in stand_ins},
        "Resources": {
            name: {"Type": kind, "Properties": properties}
            for kind in _CREATED
            for name, properties in template.of_type(kind).items()
        },
        "Outputs": template.json["Outputs"] | {"Resolved": {"Value": {"Fn::ToJsonString": resolved}}},
    }
    cloudformation = aws("cloudformation")
    cloudformation.create_stack(
        StackName=STACK_NAME,
        TemplateBody=json.dumps(body),
        Parameters=[
            {"ParameterKey": key, "ParameterValue": value}
            for key, value in {**stand_ins, **parameters}.items()
        ],
    )
    created = cloudformation.describe_stacks(StackName=STACK_NAME)["Stacks"][0]
    outputs = {output["OutputKey"]: output.get("OutputValue", "") for output in created["Outputs"]}
    found = json.loads(outputs.pop("Resolved"))
    for name, rule in rules.items():
        aws("events").put_rule(Name=name, ScheduleExpression=rule["ScheduleExpression"])
    for name, alarm in found["alarms"].items():
        aws("cloudwatch").put_metric_alarm(AlarmName=name, **alarm)
    statements = {name: list(filter(None, each)) for name, each in found["statements"].items()}
    triggers = {each["FunctionName"]: _as_listed(name, each) for name, each in found["triggers"].items()}
    return Stack(outputs, token, found["queue_urls"], found["environments"], statements, triggers)


def _as_listed(name: str, trigger: Json) -> Json:
    scaling = {key: int(value) for key, value in trigger.get("ScalingConfig", {}).items()}
    return {
        "UUID": name,
        "State": "Enabled",
        "EventSourceArn": trigger["EventSourceArn"],
        "FunctionArn": f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:{trigger['FunctionName']}",
        "ScalingConfig": scaling,
    }
