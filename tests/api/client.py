"""Calls the API as a user's script would: over HTTP, or with API Gateway events in this process."""

import json
from dataclasses import dataclass
from urllib.parse import quote, urlencode

import urllib3

from ivy_heartbeat.app.api import openapi
from ivy_heartbeat.app.api.app import Api

TOKEN = "the-api-token-of-this-test"
HEARTBEAT = "/brain/heartbeat"


def task_path(name):
    return f"{HEARTBEAT}/tasks/{quote(name, safe='')}"


@dataclass
class Answer:
    status: int
    text: str
    headers: dict

    @property
    def json(self):
        return json.loads(self.text)

    def refusal(self, status):
        assert self.status == status, self.text
        assert list(self.json) == ["error"]
        return self.json["error"]


class Client:
    def __init__(self, token):
        self.token = token

    def send(self, method, path, body=None, *, headers=None, **query):
        """Text and bytes go as they are, anything else as JSON."""
        headers = {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        if body is not None and not isinstance(body, str | bytes):
            body = json.dumps(body)
        query = {
            name: [str(each) for each in (value if isinstance(value, list) else [value])]
            for name, value in query.items()
            if value is not None
        }
        return self._send(method, "/api/v1" + path, query, headers, body)

    def expect(self, status, method, path, body=None, /, **query):
        answer = self.send(method, path, body, **query)
        assert answer.status == status, answer.text
        return answer.json

    def get(self, path, **query):
        return self.expect(200, "GET", path, **query)

    def put(self, path, body):
        return self.expect(200, "PUT", path, body)

    def create(self, path, body):
        return self.expect(201, "POST", path, body)

    def delete(self, path, **query):
        return self.expect(200, "DELETE", path, **query)

    def pages(self, path, key, **query):
        pages, cursor = [], None
        while not pages or cursor:
            page = self.get(path, cursor=cursor, **query)
            pages.append(page[key])
            cursor = page["nextCursor"]
        return pages

    def task(self, name):
        return self.get(task_path(name))["task"]


class HttpClient(Client):
    def __init__(self, url, token=TOKEN):
        super().__init__(token)
        self.url = url

    def _send(self, method, path, query, headers, body):
        url = self.url + path + (f"?{urlencode(query, doseq=True)}" if query else "")
        body = body.encode() if isinstance(body, str) else body
        response = urllib3.request(method, url, body=body, headers=headers, retries=False, timeout=120)
        return Answer(response.status, response.data.decode(), response.headers)


class EventClient(Client):
    def __init__(self, runtime, token=lambda: TOKEN, served=None):
        super().__init__(TOKEN)
        self.api = Api(runtime, token, served or openapi.all_routers())

    def _send(self, method, path, query, headers, body):
        event = {
            "httpMethod": method,
            "path": path,
            "headers": headers or None,
            "queryStringParameters": {name: values[-1] for name, values in query.items()} or None,
            "multiValueQueryStringParameters": query or None,
            "requestContext": {"path": "/live" + path, "stage": "live"},
            "body": body,
            "isBase64Encoded": False,
        }
        response = self.api(event)
        return Answer(response["statusCode"], response["body"], response["headers"])
