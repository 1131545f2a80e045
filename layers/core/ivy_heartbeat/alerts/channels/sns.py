"""Publishes a message to an SNS topic."""

from botocore.exceptions import BotoCoreError, ClientError

from ivy_heartbeat.alerts.channels.base import NotDelivered, RefusedForGood, SendRequest

_MAX_BYTES = 20_000


def send(request: SendRequest) -> None:
    message = request.message
    try:
        request.host.aws("sns").publish(
            TopicArn=request.target, Subject=message.title, Message=message.body(_MAX_BYTES)
        )
    except ClientError as error:
        refusal = error.response["Error"]
        # SNS also answers 400 when it throttles, so its code decides and not the status.
        failure = RefusedForGood if refusal.get("Code") == "InvalidParameter" else NotDelivered
        raise failure(f"SNS answered {refusal.get('Code')}: {refusal.get('Message')}") from None
    except BotoCoreError as error:
        raise NotDelivered(f"cannot reach SNS: {error}") from None
