from ivy_heartbeat.net.loop import HANDSHAKES_PER_SERVER, Turns


def lined_up(patience_seconds):
    turns = Turns()
    for n in range(HANDSHAKES_PER_SERVER + 2):
        turns.add(n, "busy", patience_seconds)
    return turns


def test_a_busy_server_gets_one_more_handshake_for_each_that_ends_and_holds_up_no_other():
    turns = lined_up(3600)
    assert list(iter(turns.take, None)) == list(range(HANDSHAKES_PER_SERVER))
    turns.add("other", "idle", 3600)
    turns.handshake_ended(0, completed=True)
    assert set(iter(turns.take, None)) == {"other", HANDSHAKES_PER_SERVER}


def test_nobody_waits_for_ever_behind_handshakes_that_hang():
    assert len(list(iter(lined_up(0).take, None))) == HANDSHAKES_PER_SERVER + 2
