"""A light load generator: clients on kept connections, each of which asks again as soon as it is answered."""

import asyncio
import json
import time
from dataclasses import dataclass, field
from urllib.parse import urlsplit


@dataclass
class Answers:
    seconds: list[float] = field(default_factory=list)
    failed: int = 0

    def milliseconds(self, share):
        return 1000 * sorted(self.seconds)[int(share * (len(self.seconds) - 1))]


def request(token, path, body=None):
    content = b"" if body is None else json.dumps(body).encode()
    head = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nHost: localhost\r\n"
    return f"{head}Authorization: Bearer {token}\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content


async def load(url, next_request, clients, seconds, pause=0):
    address, answers, end = urlsplit(url), Answers(), time.monotonic() + seconds

    async def client():
        writer = None
        while (started := time.monotonic()) < end:
            try:
                if writer is None:
                    reader, writer = await asyncio.open_connection(address.hostname, address.port)
                writer.write(next_request())
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
            except (OSError, EOFError):
                head = b"connection: close"
            answers.seconds.append(time.monotonic() - started)
            answers.failed += not head.startswith(b"HTTP/1.1 2")
            if writer and b"connection: close" in head:
                writer.close()
                writer = None
            if pause:
                await asyncio.sleep(pause)
        if writer:
            writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return answers
