import pytest
from pydantic import ValidationError

from ivy_heartbeat.checks.http import MAX_BODY_BYTES
from ivy_heartbeat.checks.http.config import HttpConfig
from tests.servers.http import HttpServer, Reply


@pytest.fixture
def ask(world):
    def ask(body, content_type="text/html", **config):
        with HttpServer({"/": Reply(200, body, {"Content-Type": content_type})}) as server:
            return world.evaluate("http", {"url": server.url(), **config})

    return ask


def verdict(result):
    return (result.status, *result.causes)


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        ('<meta charset="gbk"><p>运行正常'.encode("gbk"), "text/html", "运行正常"),
        (
            '<meta http-equiv="Content-Type" content="text/html; charset=Shift_JIS">①正常'.encode("cp932"),
            "text/html",
            "①正常",
        ),
        ('<?xml version="1.0" encoding="koi8-r"?><a>да</a>'.encode("koi8-r"), "application/xml", "да"),
        ("5 €".encode("cp1252"), "text/html; charset=ISO-8859-1", "5 €"),
        ("ปกติ".encode("cp874"), "text/plain; charset=windows-874", "ปกติ"),
        ('<meta charset="gbk">Grüße'.encode(), "text/html; charset=utf-8", "Grüße"),
        ("Grüße".encode("utf-8-sig"), "text/html; charset=ISO-8859-1", "Grüße"),
        (("." + "ü" * MAX_BODY_BYTES).encode(), "text/html", ".üü"),
    ],
    ids=["meta", "http-equiv", "xml", "latin-1", "thai", "header wins", "mark wins", "cut in a letter"],
)
def test_a_body_is_read_as_a_browser_reads_it(ask, body, content_type, text):
    assert verdict(ask(body, content_type, expect_text=text)) == ("ok",)


@pytest.mark.parametrize(
    ("config", "causes"),
    [
        ({"expect_regex": r"version \d+\.\d+"}, ()),
        ({"expect_regex": ["(?i)^ALL", "Grü.e"]}, ()),
        ({"expect_regex": ["^all", r"version 3\."]}, ("regex",)),
        ({"reject_text": "Error"}, ()),
        ({"reject_text": ""}, ()),
        ({"reject_text": ["Error", "well"]}, ("rejected text",)),
        ({"reject_text": "well", "expect_text": "fine"}, ("text", "rejected text")),
    ],
)
def test_patterns_must_match_and_rejected_text_must_be_absent(ask, config, causes):
    result = ask("all is well\nversion 2.14, Grüße", **config)
    assert verdict(result) == ("alert" if causes else "ok", *causes)


def test_a_pattern_that_would_backtrack_for_years_is_answered(ask):
    assert verdict(ask("a" * 100_000 + "!", expect_regex="^(a+)+$")) == ("alert", "regex")


@pytest.mark.parametrize(
    ("config", "status"),
    [
        ({"reject_text": "x"}, "error"),
        ({"reject_text": "start"}, "alert"),
        ({"expect_regex": "^start"}, "ok"),
        ({"expect_regex": "1$"}, "error"),
    ],
)
def test_the_unread_part_of_a_body_is_never_called_ok(ask, config, status):
    assert ask("start" + "1" * MAX_BODY_BYTES + "x", **config).status == status


@pytest.mark.parametrize(
    ("config", "remedy"),
    [
        ({"expect_regex": "a(b"}, "missing )). Put a backslash"),
        ({"expect_regex": r"(a)\1"}, "back-references"),
        ({"expect_regex": ["a", "(?!b)"]}, "Look-ahead"),
        ({"expect_regex": ".{1000}.{1000}"}, "too complex"),
        ({"expect_regex": "a" * 1001}, "Shorten"),
        ({"reject_text": {"error": "1"}}, "single quotes"),
    ],
)
def test_a_bad_pattern_or_text_is_refused_with_its_remedy(config, remedy):
    with pytest.raises(ValidationError) as caught:
        HttpConfig.normalize(config)
    assert remedy in caught.value.errors()[0]["msg"]


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        ("queue < `100`", "queue is 412"),
        ("queue > `1` && db.pools[0].state == 'up'", "db.pools[0].state is 'down'"),
        (
            "gone == `1` || length(db.pools) > queue",
            "gone is missing or null, length(db.pools) is 1, queue is 412",
        ),
        ("!(queue > `100`)", "queue is 412"),
        ("db == 'up' && length(gone) > `0`", "db is an object"),
        ("length(db.pools[?state == 'up']) > `0`", "length(db.pools[?…]) is 0"),
        ("length(db.pools[*].state) > `1`", "length(db.pools[*].state) is 1"),
        ("length([queue]) > `1`", "the value is 1"),
        ("queue > `1` && starts_with(db.pools[0].state, 'u')", "db.pools[0].state is 'down'"),
        ("contains(echo, 'x')", "echo is 'got ********'"),
        ("echo == 'x'", "echo is 'got ********'"),
    ],
)
def test_a_failed_comparison_gives_its_values(ask, expression, values):
    body = {"queue": 412, "db": {"pools": [{"state": "down"}]}, "echo": "got hunter2"}
    result = ask(body, expect_json=expression, headers={"X-Key": "hunter2"})
    assert result.summary == f"the JSON fails {expression}: {values}"


def test_a_long_expression_leaves_room_for_the_value_that_failed(ask):
    expression = " && ".join(["status == 'UP'"] * 20 + ["queue < `100`"])
    result = ask({"status": "UP", "queue": 412}, expect_json=expression)
    assert result.summary == "the JSON fails expect_json: queue is 412"


@pytest.mark.parametrize(
    "expression",
    [
        "code != '500'",
        "code == '500'",
        "up != 'false'",
        "!(up == 'false')",
        "text != `500`",
        "length(items[?code == '500']) == `0`",
    ],
)
def test_text_that_is_compared_with_the_same_number_or_boolean_fails_and_says_so(ask, expression):
    result = ask({"code": 500, "text": "500", "up": False, "items": [{"code": 500}]}, expect_json=expression)
    assert verdict(result) == ("alert", "json")
    assert result.summary.startswith(f"{expression} compares text with a number or a boolean")


@pytest.mark.parametrize(
    "expression",
    ["code == '500' || code == `500`", "to_string(code) == '500'", "code != 'down'", "up != `0`"],
)
def test_mixed_types_that_do_not_decide_the_outcome_pass(ask, expression):
    assert ask({"code": 500, "up": False}, expect_json=expression).status == "ok"


@pytest.mark.parametrize(
    ("config", "wanted"),
    [({"expect_regex": r"v\d+\."}, r"a match for 'v\d+\.'"), ({"expect_text": "a\nb"}, r"'a\nb'")],
)
def test_a_summary_quotes_a_pattern_as_it_was_typed(ask, config, wanted):
    assert ask("nothing", **config).summary == f"the body lacks {wanted}"


def test_https_to_a_port_without_tls_says_so(world):
    with HttpServer() as server:
        result = world.evaluate("http", {"url": server.url().replace("http:", "https:")})
    assert result.summary.endswith("That port may not use TLS")


@pytest.mark.parametrize(
    ("expression", "body", "said"),
    [
        ("!contains(codes, '500')", {"codes": [500]}, "compares text with a number"),
        ("!contains(codes, `500`)", {"codes": ["500"]}, "compares text with a number"),
        ("queue < '200'", {"queue": "1000"}, "orders numbers as text"),
        ("!(queue > '200')", {"queue": 1000}, "does not have the shape"),
        ("length(disks[?used > `90`]) == `0`", {"disks": [{"used": "95"}]}, "does not have the shape"),
    ],
)
def test_quotes_alone_do_not_pass_contains_or_an_ordering(ask, expression, body, said):
    result = ask(body, expect_json=expression)
    assert verdict(result) == ("alert", "json")
    assert said in result.summary


@pytest.mark.parametrize("expression", ["contains(codes, `200`)", "day > '2026-01-09'", "queue < '200'"])
def test_contains_and_orderings_that_mean_what_they_say_pass(ask, expression):
    body = {"codes": [200], "day": "2026-01-10", "queue": "150"}
    assert verdict(ask(body, expect_json=expression)) == ("ok",)


@pytest.mark.parametrize(
    ("path", "leads_to", "config", "status"),
    [
        ("/api/healthz", "/users/sign_in?next=/api/healthz", {}, "error"),
        ("/orders", "/login", {"headers": {"Cookie": "session=expired"}}, "error"),
        ("/", "/login", {}, "ok"),
        ("/health", "/auth/health", {}, "ok"),
        ("/health", "/authors", {}, "ok"),
        ("/health", "/login", {"expect_text": "Welcome"}, "ok"),
    ],
)
def test_a_sign_in_page_does_not_pass_for_the_page_behind_it(world, path, leads_to, config, status):
    with HttpServer({path: Reply(302, headers={"Location": leads_to}), "*": Reply(body="Welcome")}) as server:
        result = world.evaluate("http", {"url": server.url(path), **config})
    assert (result.status, "sign-in page" in result.summary) == (status, status == "error")
