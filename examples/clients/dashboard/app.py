#!/usr/bin/env python3
"""Stands in for your application: serves the page, and gives it a short-lived token for one customer.

Needs the gateway's SHASTA_JWT_SECRET, which never reaches the page.
"""

import argparse
import base64
import dataclasses
import functools
import hmac
import http.server
import json
import os
import pathlib
import sys
import time
from typing import Any

TOKEN_SECONDS = 600
VIEWS = ["campaigns", "traffic"]
FILES = {
    "/": ("index.html", "text/html"),
    "/dashboard.js": ("dashboard.js", "text/javascript"),
    "/dashboard.css": ("dashboard.css", "text/css"),
}


@dataclasses.dataclass
class Settings:
    shasta: str
    secret: bytes
    customer: str


def mint(secret: bytes, claims: dict[str, Any]) -> str:
    """An HS256 JWT. Any JWT library makes the same."""

    def encode(data: bytes) -> bytes:
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    signed = b".".join(encode(json.dumps(part).encode()) for part in ({"alg": "HS256", "typ": "JWT"}, claims))
    return (signed + b"." + encode(hmac.digest(secret, signed, "sha256"))).decode()


class Handler(http.server.BaseHTTPRequestHandler):
    def __init__(self, settings: Settings, *arguments: Any) -> None:
        self.settings = settings
        super().__init__(*arguments)

    def do_GET(self) -> None:
        # With no login to check, this keeps out a site whose name has been pointed at this machine.
        if self.headers["Host"] != f"127.0.0.1:{self.connection.getsockname()[1]}":
            self.send_error(403, "Open this page as 127.0.0.1")
        elif self.path == "/session":
            self.reply("application/json", json.dumps(self.session()).encode())
        elif self.path in FILES:
            name, media_type = FILES[self.path]
            self.reply(media_type, pathlib.Path(__file__).with_name(name).read_bytes())
        else:
            self.send_error(404)

    def session(self) -> dict[str, str]:
        # Your application takes the customer from the signed-in user's session, and never from the request.
        customer = self.settings.customer
        claims = {"roots": [customer], "views": VIEWS, "exp": int(time.time()) + TOKEN_SECONDS}
        return {"url": self.settings.shasta, "root": customer, "token": mint(self.settings.secret, claims)}

    def reply(self, media_type: str, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        policy = f"default-src 'self'; img-src data:; connect-src 'self' {self.settings.shasta}"
        self.send_header("Content-Security-Policy", policy)
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--shasta", default="http://127.0.0.1:8080", help="the gateway, as the browser reaches it")
    parser.add_argument("--customer", default="1")
    options = parser.parse_args()
    secret = os.environb.get(b"SHASTA_JWT_SECRET") or sys.exit("Set SHASTA_JWT_SECRET to the gateway's secret.")
    handler = functools.partial(Handler, Settings(options.shasta.rstrip("/"), secret, options.customer))
    with http.server.ThreadingHTTPServer(("127.0.0.1", options.port), handler) as server:
        print(f"Open http://127.0.0.1:{server.server_port}/", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
