"""Publishes a message to an SNS topic. While the topic has no subscriber, the message waits."""

from botocore.exceptions import BotoCoreError, ClientError

from ivy_heartbeat.notices.channels import NotConnected, NotDelivered, RefusedForGood, SendRequest
from ivy_heartbeat.notices.topics import subscribers_of

_MAX_BYTES = 20_000


def send(request: SendRequest) -> None:
    message = request.message
    try:
        if subscribers_of(request.host, request.target) in ("pending", "none"):
            raise NotDelivered(
                "its topic has no confirmed subscriber. Open the link that AWS has mailed, "
                "or see `ivy-heartbeat doctor`"
            )
        request.host.aws("sns").publish(
            TopicArn=request.target, Subject=message.title, Message=message.body(_MAX_BYTES)
        )
    except ClientError as error:
        refusal = error.response["Error"]
        # SNS also answers 400 when it throttles, so its code decides and not the status.
        failure = RefusedForGood if refusal.get("Code") == "InvalidParameter" else NotDelivered
        raise failure(f"SNS answered {refusal.get('Code')}: {refusal.get('Message')}") from None
    except BotoCoreError as error:
        raise NotConnected(f"cannot reach SNS: {error}") from None
