"""What the tests of the gateway share: a small shop, raw sockets, and a server's own accounts of itself."""

import contextlib
import json
import re
import socket
import sqlite3
import unittest
from typing import Any

from .answers import parse_json, to_json
from .command import PATIENCE_SECONDS, Project
from .server import Client, Server
from .waiting import wait_until

MODEL = """
source s = 'sqlite:shop.db';
source files = 'csv:.';
table sale from s.sale root shop { amount AGGREGATE SUM, * AGGREGATE COUNT AS sales }
table rate from files.rate global;
main sales(least INT = 0) = SELECT * FROM sale WHERE amount >= $least;
main rates = rate;
main echo(d DECIMAL = 0, i INT = 0, t TEXT = '') = SELECT $d AS d, $i AS i, $t AS t;
main items(names TEXT[] = NULL) = SELECT item, sales FROM sale WHERE $names IS NULL OR item IN $names;

--- As many rows as are asked for, each with some text.
main long(days INT, t TEXT = 'x') = SELECT day, $t AS t FROM dates(DATE '2000-01-01', DATE '1999-12-31' + $days);
--- Keeps the engine busy for minutes, in little memory.
main endless {
  days = SELECT day FROM dates(DATE '1000-01-01', DATE '3000-01-01');
  return SELECT a.day, * AGGREGATE COUNT AS n FROM days a
    ANTI JOIN days b ON (a.day - b.day) * (a.day - b.day) = 2;
}
"""
SALES = [(shop, f"item {n % 3}", shop * 100 + n) for shop in range(1, 9) for n in range(10)]


def change(project: Project, script: str) -> None:
    with contextlib.closing(sqlite3.connect(project.path / "shop.db")) as database:
        database.executescript(script)


def shop_project() -> Project:
    project = Project({"model.rvl": MODEL, "rate.csv": "name,rate\nlow,1\n"})
    rows = ", ".join(map(str, SALES))
    change(project, f"CREATE TABLE sale (shop INT, item TEXT, amount INT); INSERT INTO sale VALUES {rows}")
    return project


def metrics(server: Server, headers: dict[str, str] | None = None) -> dict[str, float]:
    """By name and labels as they are written, without `shasta_`."""
    with Client(server.port) as client:
        status, text = client.send("GET", "/metrics", headers=headers)
    assert status == 200, text
    return {name: float(value) for name, value in re.findall(r"^shasta_(.+) (\S+)$", text.decode(), re.MULTILINE)}


def wait_for_metric(server: Server, name: str, value: float) -> None:
    wait_until(f"{name} is {value}", lambda: metrics(server).get(name) == value)


def log_line(server: Server, request_id: str) -> dict[str, Any]:
    def lines() -> list[Any]:
        return [json.loads(line) for line in server.log().split("\n")[:-1] if f'"id":"{request_id}"' in line]

    (line,) = wait_until(f"the log has request {request_id}", lines)
    return dict(line)


def read_to_end(connection: socket.socket) -> bytes:
    pieces = []
    with contextlib.suppress(ConnectionResetError):
        while piece := connection.recv(1 << 16):
            pieces.append(piece)
    return b"".join(pieces)


class GatewayCase(unittest.TestCase):
    def assert_error(self, response: tuple[int, bytes], status: int, code: str, *words: str) -> None:
        error = parse_json(response[1])["error"]
        self.assertEqual((response[0], error["code"]), (status, code), error)
        for word in words:
            self.assertIn(word, error["message"] + " " + error.get("hint", ""))

    def connect(self, server: Server, first_bytes: bytes = b"") -> socket.socket:
        connection = self.enterContext(socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS))
        connection.sendall(first_bytes)
        return connection

    def start(self, server: Server, view: str, request_id: str = "started", **request: Any) -> Client:
        """Sends a request on a connection of its own, and reads nothing yet."""
        client = self.enterContext(Client(server.port))
        client.connection.request("POST", f"/v1/views/{view}", to_json(request), {"X-Request-Id": request_id})
        return client

    def finish(self, client: Client) -> tuple[int, bytes]:
        response = client.connection.getresponse()
        return response.status, response.read()


class ServerCase(GatewayCase):
    """One server over the shop, for the whole class."""

    arguments: tuple[str, ...] = ()

    @classmethod
    def setUpClass(cls) -> None:
        cls.project = cls.enterClassContext(shop_project())
        cls.server = cls.enterClassContext(Server(cls.project, *cls.arguments))

    def setUp(self) -> None:
        self.client = self.enterContext(Client(self.server.port))

    def post(self, body: str | bytes | None, view: str = "sales", **headers: str) -> tuple[int, bytes]:
        return self.client.send("POST", f"/v1/views/{view}", body, headers)
