"""Uses the dashboard without a browser: sends API Gateway's events, keeps cookies and fills in forms."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from http.cookies import SimpleCookie
from urllib.parse import parse_qs, urlencode, urlsplit

from ivy_heartbeat.app.dashboard.app import create_dashboard, proxy_handler

TOKEN = "the-token-of-this-test"
TASKS = "/security?tab=tasks&heartbeat=1"
ROUTES = create_dashboard(None, lambda: TOKEN).url_map


@dataclass
class Form:
    actions: list
    fields: list = field(default_factory=list)  # [name, value], as a browser would send them


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.html = response["statusCode"], response["body"]
        self.headers = response["multiValueHeaders"]
        self.forms, self.links, self._words, self._inside = [], [], [], set()
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())

    @property
    def location(self):
        return self.headers["Location"][0]

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        self._inside.add(tag)
        self._words.append("" if tag in ("a", "b", "code", "time") else " ")
        if "template" in self._inside:
            return
        if tag == "a":
            self.links.append(has["href"])
        elif tag == "form":
            self.forms.append(Form([has["action"]]))
        elif "formaction" in has:
            self.forms[-1].actions.append(has["formaction"])
        elif tag in ("input", "textarea", "select") and (has.get("type") != "checkbox" or "checked" in has):
            self.forms[-1].fields.append([has["name"], has.get("value", "")])
        elif tag == "option" and "selected" in has:
            self.forms[-1].fields[-1][1] = has["value"]

    def handle_endtag(self, tag):
        self._inside.discard(tag)

    def handle_data(self, data):
        if "template" in self._inside:
            return
        if "textarea" in self._inside:
            self.forms[-1].fields[-1][1] = data.removeprefix("\n").replace("\n", "\r\n")
        else:
            self._words.append(data)

    def form(self, action):
        return next(form for form in self.forms if any(each.endswith(action) for each in form.actions))

    def typed(self, action):
        return dict(self.form(action).fields)


class Visitor:
    def __init__(self, world, *, stage="", base_path="", scheme="http"):
        self.token = TOKEN
        self.dashboard = create_dashboard(world.runtime, lambda: self.token)
        self.stage, self.base_path, self.scheme = stage, base_path, scheme
        self.prefix = stage + base_path
        self.cookies = {}

    def send(self, method, address, body=None, **headers):
        """One request, to an address without the prefix."""
        path, _, query = address.partition("#")[0].partition("?")
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        usual = {"Cookie": cookies, "X-Forwarded-Proto": self.scheme, "Host": "ivy.test"}
        if body is not None:
            usual["Content-Type"] = "application/x-www-form-urlencoded"
        event = {
            "httpMethod": method,
            "path": self.base_path + path,
            "pathParameters": {"proxy": path[1:]} if path != "/" else None,
            "requestContext": {"path": self.prefix + path},
            "multiValueQueryStringParameters": parse_qs(query, keep_blank_values=True) or None,
            "multiValueHeaders": {name: [value] for name, value in (usual | headers).items()},
            "body": body if body is None or isinstance(body, str) else urlencode(body),
        }
        page = Page(proxy_handler(self.dashboard)(event, None))
        for line in page.headers.get("Set-Cookie", []):
            self.cookies |= {name: cookie.value for name, cookie in SimpleCookie(line).items()}
        return page

    def get(self, address):
        return self._follow(self.send("GET", address))

    def submit(self, page, action, typed=()):
        """Sends the page's form for that action, with these fields typed over."""
        typed = dict(typed)
        fields = [(name, value) for name, value in page.form(action).fields if name not in typed]
        for name, value in typed.items():
            fields += [(name, each) for each in (value if isinstance(value, list) else [value])]
        return self._follow(self.send("POST", action, fields))

    def sign_in(self):
        self.submit(self.get("/login"), "/login", {"token": self.token})
        return self

    def _follow(self, page):
        if page.status != 303:
            return page
        assert page.location.startswith(self.prefix + "/") and not urlsplit(page.location).netloc
        return self.get(page.location.removeprefix(self.prefix))
