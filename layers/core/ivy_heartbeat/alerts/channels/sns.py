"""Publishes a message to an SNS topic."""

from botocore.exceptions import BotoCoreError, ClientError

from ivy_heartbeat.alerts.channels.base import NotDelivered, SendRequest

_MAX_BYTES = 20_000


def send(request: SendRequest) -> None:
    message = request.message
    try:
        request.host.aws("sns").publish(
            TopicArn=request.target, Subject=message.title, Message=message.body(_MAX_BYTES)
        )
    except ClientError as error:
        refusal = error.response["Error"]
        raise NotDelivered(f"SNS answered {refusal.get('Code')}: {refusal.get('Message')}") from None
    except BotoCoreError as error:
        raise NotDelivered(f"cannot reach SNS: {error}") from None
