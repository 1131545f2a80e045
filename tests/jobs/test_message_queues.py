from ivy_heartbeat.blackboard.message_queues import SqsQueue, ThreadQueue, decode_message
from ivy_heartbeat.model.job import Message


def received(sqs, url):
    messages = []
    while batch := sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages"):
        messages += [decode_message(each["Body"]) for each in batch]
    return messages


def test_batches_of_tasks_have_a_queue_of_their_own(aws):
    jobs, checks = (aws("sqs").create_queue(QueueName=name)["QueueUrl"] for name in ("jobs", "checks"))
    queues = [Message("jobs", queue=f"channel:{number}") for number in range(12)]
    batches = [Message("tasks", tasks=("𠮷" * 200,) * 100)] * 5
    assert SqsQueue(aws, jobs, checks).send(queues + batches) == []
    assert (received(aws("sqs"), jobs), received(aws("sqs"), checks)) == (queues, batches)


def test_what_sqs_refuses_is_given_back(aws):
    url = aws("sqs").create_queue(QueueName="jobs")["QueueUrl"]
    batch = Message("tasks", tasks=("Task",))
    assert SqsQueue(aws, url, url + "-gone").send([Message("tick"), batch]) == [batch]
    assert SqsQueue(aws, url, url).send([batch], delay_ms=901_000) == [batch]


def test_the_local_queue_reports_an_unexpected_failure_without_its_text():
    def fail(message):
        raise ValueError("https://example.org/secret-hook")

    queue = ThreadQueue(fail)
    queue.send([Message("tick")])
    queue.drain()
    assert queue.failure == "unexpected ValueError"
