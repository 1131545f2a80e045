"""Serves distinct shop pages of 150 KB at once. Argument: the port.

`/same/N` never changes, `/etag/N` also has an ETag, and in `/script/N` one script differs at each request.
`/bodies` says how many pages have been sent.
"""

import asyncio
import functools
import random
import secrets
import sys

SIZE = 150_000
_letters = random.Random(0)
WORDS = ["".join(_letters.choices("etaoinshrdlucmfwyp", k=_letters.randint(2, 9))) for _ in range(3000)]


def words(chance, count):
    return " ".join(chance.choices(WORDS, k=count))


@functools.cache
def card(number):
    chance = random.Random(number)
    return (
        f'<li class="card card--{number % 7}" data-sku="{number}">\n  <a href="/p/{number}">'
        f'<img src="/img/{number}.webp" alt="{words(chance, 3)}" loading="lazy" width="320"></a>\n'
        f'  <h3 class="card__title">{words(chance, 4)}</h3>\n  <p class="card__text">{words(chance, 25)} '
        f'<em>{words(chance, 2)}</em> &amp; café</p>\n  <div class="card__foot"><span class="price">'
        f'{chance.randint(5, 900)},99&nbsp;€</span> <span class="is-hidden">Sold out</span> '
        '<button type="button" class="button">Add to basket</button></div>\n</li>\n'
    )


@functools.cache
def page(number):
    """Gives the page's two halves, between which a token stands."""
    chance = random.Random(number)
    style = "".join(f".{word}{{margin:{len(word)}px;color:#333}}" for word in chance.sample(WORDS, 300))
    code = "".join(f"function {word}(a,b){{return a<2?b:'{word}'}}" for word in chance.sample(WORDS, 400))
    menu = "".join(f'<li><a href="/c/{word}">{word}</a></li>' for word in chance.sample(WORDS, 60))
    head = (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>Shop {number}</title>'
        f'<style>.is-hidden{{display:none}}{style}</style><script>{code}</script><script>window.token="'
    )
    rest = f'"</script></head>\n<body><nav><ul>{menu}</ul></nav><main>'
    rest += f"<header><h1>Shelf {number}</h1><p>{words(chance, 30)}</p></header><ul>"
    while len(head) + len(rest) < SIZE:
        rest += card(chance.randrange(5000))
    return (
        head.encode(),
        f"{rest}</ul></main><footer><p>{words(chance, 40)}</p></footer></body></html>".encode(),
    )


class Answer(asyncio.Protocol):
    bodies = 0

    def connection_made(self, transport):
        self.transport, self.request = transport, b""

    def data_received(self, data):
        self.request += data
        if self.request.endswith(b"\r\n\r\n"):
            status, headers, body = self.reply(*self.request.split()[1].decode().split("/")[1:])
            head = f"HTTP/1.1 {status}\r\n{headers}Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
            self.transport.write(head.encode() + body)
            self.transport.close()

    def reply(self, kind, number=""):
        if kind == "bodies":
            return "200 OK", "", str(Answer.bodies).encode()
        etag = f'ETag: "v{number}"\r\n' if kind == "etag" else ""
        if etag and f'if-none-match: "v{number}"'.encode() in self.request.lower():
            return "304 Not Modified", etag, b""
        Answer.bodies += 1
        token = secrets.token_hex(16) if kind == "script" else "0" * 32
        return (
            "200 OK",
            f"{etag}Content-Type: text/html; charset=utf-8\r\n",
            token.encode().join(page(int(number))),
        )


async def serve(port):
    server = await asyncio.get_running_loop().create_server(Answer, "127.0.0.1", int(port), backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
