import pytest

from ivy_heartbeat.persona.steps import DECISION_SCHEMA
from tests.servers.http import Reply, unused_url
from tests.servers.model import NO, CutOff, refusal, yes

KEY = "sk-0123456789abcdef"


@pytest.fixture
def ivy(ivy, provider):
    ivy.configure(ivy.model.settings(provider))
    return ivy


def tick_for(ivy, minutes):
    for _ in range(minutes):
        ivy.after("1m")


def test_the_decision_is_asked_for_by_schema_and_the_message_as_plain_text(ivy, provider):
    ivy.model.decide = yes()
    ivy.after("1h")
    check, response = (call.body for call in ivy.model.calls)
    if provider == "openai":
        assert check["response_format"]["json_schema"]["schema"] == DECISION_SCHEMA
    else:
        assert check["toolConfig"]["tools"][0]["toolSpec"]["inputSchema"]["json"] == DECISION_SCHEMA
    assert not {"response_format", "toolConfig"} & response.keys()


def test_a_model_that_takes_no_schema_is_asked_without(ivy):
    complaint = refusal(400, "This model supports neither response_format nor toolChoice")
    ivy.model.decide = lambda call: (
        complaint if {"response_format", "toolConfig"} & call.body.keys() else yes()
    )
    ivy.after("1h")
    assert (ivy.sent, ivy.failures) == (["Hello."], [])


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again_at_a_later_tick(ivy, status):
    ivy.model.decide = [refusal(status), yes()]
    ivy.after("1h")
    assert len(ivy.model.calls) == 1
    ivy.after("1m")
    assert (ivy.sent, ivy.failures) == (["Hello."], [])


@pytest.mark.parametrize(("status", "calls"), [(500, 3), (429, 3), (401, 1), (403, 1), (400, 1)])
def test_retries_are_bounded_and_the_human_is_told_once_that_the_model_fails(ivy, status, calls):
    ivy.model.decide = refusal(status)
    ivy.after("1h")
    tick_for(ivy, 20)
    assert (len(ivy.model.calls), ivy.jobs, ivy.persona.declined_count) == (calls, [], 1)
    assert [f"answered {status}" in failure for failure in ivy.failures] == [True]
    assert [(post["kind"], post["status"]) for post in ivy.posts] == [("alert", "error")]

    ivy.model.decide = NO
    ivy.after("1h")
    ivy.after("5m")
    assert [post["kind"] for post in ivy.posts] == ["alert", "recovered"]


@pytest.mark.parametrize("step", ["decide", "write"])
@pytest.mark.parametrize("reply", ["", CutOff(yes()), '{"should_respond": tr'])
def test_an_empty_cut_off_or_broken_reply_gives_an_error_event_one_retry_and_no_message(ivy, step, reply):
    ivy.model.decide = yes()
    setattr(ivy.model, step, reply)
    ivy.after("1h")
    tick_for(ivy, 6)
    assert len(ivy.model.calls) == (2 if step == "decide" else 3)
    assert (len(ivy.failures), ivy.posts, ivy.history, ivy.persona.declined_count) == (2, [], [], 1)


def test_prose_in_place_of_the_decision_is_asked_for_once_more(ivy):
    ivy.model.decide = ["I think I should.", yes()]
    ivy.after("1h")
    assert (ivy.sent, len(ivy.failures)) == (["Hello."], 1)


def test_a_model_that_never_answers_is_left_at_the_timeout(ivy, provider):
    ivy.configure(ivy.model.settings(provider, timeout_seconds=1))
    ivy.model.decide = ivy.model.stall
    ivy.after("1h")
    assert "within 1 s" in ivy.jobs[0].last_error


@pytest.mark.parametrize("provider", ["openai"])
class TestOpenAi:
    @pytest.mark.parametrize("status", [400, 401])
    def test_the_key_is_sent_as_a_bearer_token_and_is_nowhere_else(self, ivy, monkeypatch, status):
        monkeypatch.setenv("MODEL_KEY", KEY)
        ivy.configure(ivy.model.settings(api_key="${env:MODEL_KEY}"))
        ivy.model.decide = refusal(status, f"Incorrect key: {KEY}")
        ivy.after("1h")
        ivy.after("5m")
        (call,) = ivy.model.calls
        assert call.headers["Authorization"] == f"Bearer {KEY}"
        assert ivy.failures
        assert KEY not in str([call.body, ivy.posts, *ivy.world.board.table.scan()])

    def test_a_key_that_is_not_set_is_named(self, ivy):
        ivy.configure(ivy.model.settings(api_key="${env:NO_SUCH_KEY}"))
        ivy.after("1h")
        assert "NO_SUCH_KEY is not set" in ivy.after("5m").summary

    def test_retry_after_is_honoured(self, ivy):
        ivy.model.decide = [refusal(429, **{"Retry-After": "180"}), NO]
        ivy.after("1h")
        tick_for(ivy, 2)
        assert len(ivy.model.calls) == 1
        tick_for(ivy, 1)
        assert len(ivy.model.calls) == 2

    def test_a_model_that_wants_the_newer_name_for_the_token_limit_gets_it(self, ivy):
        complaint = refusal(400, "Use 'max_completion_tokens' in place of 'max_tokens'")
        ivy.model.decide = lambda call: complaint if "max_tokens" in call.body else NO
        ivy.after("1h")
        assert {"max_completion_tokens", "response_format"} <= ivy.model.calls[1].body.keys()
        assert (ivy.persona.declined_count, ivy.failures) == (1, [])

    @pytest.mark.parametrize("path", ["/v1/", "/v1/chat/completions"])
    def test_the_base_url_may_be_typed_as_people_copy_it(self, ivy, path):
        ivy.configure(ivy.model.settings(base_url=ivy.model.url(path)))
        ivy.after("1h")
        assert len(ivy.model.calls) == 1

    @pytest.mark.parametrize(
        "body", ["<html>Log in</html>", {"choices": []}, {"choices": [{"message": 1}]}, []]
    )
    def test_an_answer_that_is_no_completion_says_so(self, ivy, body):
        ivy.model.decide = Reply(body=body)
        ivy.after("1h")
        assert "no chat completion" in ivy.jobs[0].last_error

    def test_a_server_that_is_not_running_is_named(self, ivy):
        ivy.configure(ivy.model.settings(base_url=unused_url("/v1")))
        ivy.after("1h")
        tick_for(ivy, 7)
        assert "refused the connection" in ivy.failures[0]
