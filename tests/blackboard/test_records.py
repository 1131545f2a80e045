import pytest

from ivy_heartbeat.blackboard.activity import new_event
from ivy_heartbeat.blackboard.records import MAX_EXAMINED
from ivy_heartbeat.model.errors import TooLarge


def add_events(world, count, **fields):
    events = [
        new_event("note", str(number), world.clock(), actor="test", **fields) for number in range(count)
    ]
    world.board.table.commit_each([[world.board.events.put(event)] for event in events])


def all_pages(world, limit, **filters):
    pages, cursor = [], None
    while True:
        page = world.board.events.page(limit, cursor, **filters)
        pages.append([event.summary for event in page.items])
        if not (cursor := page.cursor):
            return pages


@pytest.mark.parametrize("filters", [{}, {"task": "Site"}, {"errors_only": True}])
def test_pages_come_newest_first_with_nothing_lost_or_repeated(either_world, filters):
    add_events(either_world, 6, task="Site", status="error")
    assert all_pages(either_world, 4, **filters) == [["5", "4", "3", "2"], ["1", "0"]]
    assert all_pages(either_world, 3, **filters) == [["5", "4", "3"], ["2", "1", "0"]]


def test_a_filter_looks_at_a_bounded_number_of_records_and_gives_a_cursor(world):
    add_events(world, MAX_EXAMINED + 5)
    assert all_pages(world, 10, keep=lambda event: event.summary in ("0", "700")) == [["700"], ["0"]]


def test_events_last_thirty_days_though_the_backend_may_keep_them_longer(either_world):
    add_events(either_world, 1)
    either_world.clock.advance("29d23h")
    assert len(either_world.events()) == 1
    either_world.clock.advance("1h")
    assert either_world.events() == []


def test_a_beat_deletes_expired_records_from_sqlite(world):
    world.write({"Task": {"type": "custom", "command": "true"}})
    world.beat()
    first = {item.key for item in world.board.table.scan() if item.expires_at}
    for _ in range(31):
        world.clock.advance("1d")
        world.beat()
    assert len(first) == 3  # its event, its session and its memory
    assert not first & {item.key for item in world.board.table.scan()}


def test_a_record_too_large_for_dynamodb_is_refused_on_sqlite_too(world):
    with pytest.raises(TooLarge):
        world.board.events.save(new_event("note", "x" * 400_000, world.clock(), actor="test"))
