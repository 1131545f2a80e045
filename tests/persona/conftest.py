import pytest

from ivy_heartbeat.persona.conversation import add_message, list_messages
from ivy_heartbeat.persona.directory import (
    MessageInput,
    PersonaInput,
    PersonInput,
    TopicInput,
    people,
    personas,
    topics,
)
from tests.servers.http import HttpServer, Reply
from tests.servers.model import ModelServer


class Companion:
    """A world with the persona Ivy, a 5-minute persona task, a model server and a webhook."""

    def __init__(self, world, model, hook):
        self.world, self.model, self.hook = world, model, hook
        self.personas = personas(world.board)
        self.id = self.add_persona("Ivy").id
        self.configure()

    def configure(self, model=None, task=None, tasks=None, **settings):
        own = {"type": "persona", "interval": "5m", "channels": ["phone"], **(task or {})}
        model = model or self.model.settings()
        channels = {name: {"webhook": self.hook.url("/hook")} for name in ("phone", "partner")}
        self.world.write({"Personas": own, **(tasks or {})}, model=model, channels=channels, **settings)

    def add_persona(self, name, **fields):
        return self.personas.create(PersonaInput(name=name, **fields))

    def add_topic(self, name, current=0.0, desired=0.5):
        given = TopicInput(name=name, exposure_current=current, exposure_desired=desired)
        return topics(self.world.board).create(given)

    def add_person(self, name, **fields):
        return people(self.world.board).create(PersonInput(name=name, **fields))

    def say(self, content, role="human", **more):
        return add_message(
            self.world.runtime.board,
            self.world.runtime.host,
            self.world.runtime.message_queue,
            self.id,
            MessageInput(role=role, content=content, **more),
        )

    def after(self, duration):
        """Beats when that time has passed, and gives the persona task's result if it ran."""
        self.world.clock.advance(duration)
        results = self.world.beat().results
        return next((each.result for each in results if each.claim.task.name == "Personas"), None)

    def queue_check(self):
        self.world.clock.advance("1d")
        self.world.tick()
        assert self.jobs

    @property
    def persona(self):
        return self.personas.get(self.id)

    @property
    def jobs(self):
        return self.world.board.jobs.in_queue(f"persona:{self.id}")

    @property
    def history(self):
        return [
            (each.role, each.content)
            for each in reversed(list_messages(self.world.board, self.id, 100).items)
        ]

    @property
    def posts(self):
        return [request.json() for request in self.hook.requests]

    @property
    def sent(self):
        return [post["message"] for post in self.posts if post["kind"] == "message"]

    @property
    def failures(self):
        return [
            event.summary for event in self.world.events(errors_only=True) if event.type == "persona_failed"
        ]


@pytest.fixture
def model(monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url(""))
        yield server


@pytest.fixture
def hook():
    with HttpServer({"/hook": Reply()}) as server:
        yield server


@pytest.fixture
def ivy(world, model, hook):
    return Companion(world, model, hook)


@pytest.fixture
def either_ivy(either_world, model, hook):
    return Companion(either_world, model, hook)


@pytest.fixture(params=["openai", "bedrock"])
def provider(request):
    return request.param
