"""The routes for the human's topics and people."""

from ivy_heartbeat.api.persona_schemas import PersonView, SnakeBody, TopicView
from ivy_heartbeat.api.schemas import (
    PAGE_SIZE,
    Cursor,
    Done,
    Limit,
    Listing,
    Reply,
    Served,
    new_router,
    paged,
)
from ivy_heartbeat.persona.directory import people, topics
from ivy_heartbeat.persona.inputs import PersonChange, PersonInput, TopicChange, TopicInput

router = new_router()


class TopicBody(TopicInput, SnakeBody):
    pass


class TopicChanges(TopicChange, SnakeBody):
    pass


class PersonBody(PersonInput, SnakeBody):
    pass


class PersonChanges(PersonChange, SnakeBody):
    pass


class OneTopic(Reply):
    topic: TopicView


class TopicList(Listing):
    topics: list[TopicView]


class OnePerson(Reply):
    person: PersonView


class PersonList(Listing):
    people: list[PersonView]


@router.get("/human/topics", summary="List the human's topics")
def list_topics(runtime: Served, limit: Limit = PAGE_SIZE, cursor: Cursor = "") -> TopicList:
    directory = topics(runtime.board)
    shown, next_cursor = paged(directory.page, lambda each: TopicView(**directory.json(each)), limit, cursor)
    return TopicList(topics=shown, next_cursor=next_cursor)


@router.post("/human/topics", summary="Add a topic", status_code=201)
def add_topic(runtime: Served, body: TopicBody) -> OneTopic:
    directory = topics(runtime.board)
    return OneTopic(topic=TopicView(**directory.json(directory.create(body))))


@router.put("/human/topics/<id>", summary="Change a topic")
def change_topic(runtime: Served, id: str, body: TopicChanges) -> OneTopic:
    directory = topics(runtime.board)
    return OneTopic(topic=TopicView(**directory.json(directory.update(id, body))))


@router.delete("/human/topics/<id>", summary="Delete a topic")
def delete_topic(runtime: Served, id: str) -> Done:
    topics(runtime.board).delete(id)
    return Done(message="The topic is deleted")


@router.get("/human/people", summary="List the human's people")
def list_people(runtime: Served, limit: Limit = PAGE_SIZE, cursor: Cursor = "") -> PersonList:
    directory = people(runtime.board)
    shown, next_cursor = paged(directory.page, lambda each: PersonView(**directory.json(each)), limit, cursor)
    return PersonList(people=shown, next_cursor=next_cursor)


@router.post("/human/people", summary="Add a person", status_code=201)
def add_person(runtime: Served, body: PersonBody) -> OnePerson:
    directory = people(runtime.board)
    return OnePerson(person=PersonView(**directory.json(directory.create(body))))


@router.put("/human/people/<id>", summary="Change a person")
def change_person(runtime: Served, id: str, body: PersonChanges) -> OnePerson:
    directory = people(runtime.board)
    return OnePerson(person=PersonView(**directory.json(directory.update(id, body))))


@router.delete("/human/people/<id>", summary="Delete a person")
def delete_person(runtime: Served, id: str) -> Done:
    people(runtime.board).delete(id)
    return Done(message="The person is deleted")
