"""Tokens and keys made without Shasta: by Python's hmac and the openssl command. Also a mock of a JWKS URL."""

import base64
import functools
import hmac
import http.server
import json
import subprocess
import tempfile
import threading
import time
from typing import Any, Self

SECRET = "a secret for tests, of over 32 bytes"
SECRET_ENV = {"SHASTA_JWT_SECRET": SECRET}
ABSENT: Any = object()


def encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


def openssl(*arguments: str, stdin: bytes = b"", files: tuple[str | bytes, ...] = ()) -> bytes:
    """`{0}` in an argument is the path of a file that holds `files[0]`."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{index}" for index in range(len(files))]
        for path, content in zip(paths, files, strict=True):
            with open(path, "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
        command = ["openssl", *(argument.format(*paths) for argument in arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


class Secret:
    algorithm = "HS256"

    def __init__(self, text: str = SECRET) -> None:
        self.text = text

    def sign(self, message: bytes) -> bytes:
        return hmac.digest(self.text.encode(), message, "sha256")


class KeyPair:
    """`kind` is a size of RSA, such as "2048", or a curve, such as "P-256"."""

    def __init__(self, kind: str) -> None:
        self.is_rsa = kind.isdigit()
        self.algorithm = "RS256" if self.is_rsa else "ES256"
        family, option = ("RSA", "rsa_keygen_bits") if self.is_rsa else ("EC", "ec_paramgen_curve")
        self.private = openssl("genpkey", "-algorithm", family, "-pkeyopt", f"{option}:{kind}").decode()
        self.public = openssl("pkey", "-pubout", stdin=self.private.encode()).decode()

    def certificate(self) -> str:
        return openssl("req", "-x509", "-key", "{0}", "-subj", "/CN=test", files=(self.private,)).decode()

    def jwk(self, **more: Any) -> dict[str, Any]:
        if self.is_rsa:
            modulus = openssl("rsa", "-noout", "-modulus", stdin=self.private.encode()).decode().partition("=")[2]
            return {"kty": "RSA", "n": encode(bytes.fromhex(modulus)), "e": "AQAB"} | more
        point = base64.b64decode("".join(self.public.splitlines()[1:-1]))[-64:]
        return {"kty": "EC", "crv": "P-256", "x": encode(point[:32]), "y": encode(point[32:])} | more

    def sign(self, message: bytes) -> bytes:
        signature = openssl("dgst", "-sha256", "-sign", "{0}", stdin=message, files=(self.private,))
        if self.is_rsa:
            return signature
        r_end = 4 + signature[3]  # DER: 30 length 02 length r 02 length s
        return b"".join(int.from_bytes(half).to_bytes(32) for half in (signature[4:r_end], signature[r_end + 2 :]))


@functools.cache
def key_pair(kind: str, name: str = "") -> KeyPair:
    """The same pair for the same arguments, since RSA keys are slow to make."""
    del name
    return KeyPair(kind)


def signed(header: str | bytes, claims: str | bytes, key: Secret | KeyPair | None = None) -> str:
    """A token of exactly these two texts."""
    message = ".".join(encode(part.encode() if isinstance(part, str) else part) for part in (header, claims))
    return f"{message}.{encode((key or Secret()).sign(message.encode()))}"


def token(key: Secret | KeyPair | None = None, header: dict[str, Any] | None = None, **claims: Any) -> str:
    """For root 1 and ten minutes, unless `claims` say otherwise. A field that is ABSENT is left out."""
    key = key or Secret()
    parts = {"alg": key.algorithm} | (header or {}), {"exp": int(time.time()) + 600, "roots": [1]} | claims
    texts = [json.dumps({name: value for name, value in part.items() if value is not ABSENT}) for part in parts]
    return signed(texts[0], texts[1], key)


def bearer(text: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {text}"}


def key_set(*keys: dict[str, Any]) -> str:
    return json.dumps({"keys": keys}, indent=1)


class KeyServer:
    """Serves `body` with `status` on loopback, and counts `fetches`. While `is_open` is clear, they wait."""

    def __init__(self, body: str) -> None:
        self.body, self.status, self.fetches = body, 200, 0
        self.is_open = threading.Event()
        self.is_open.set()
        mock = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                mock.fetches += 1
                mock.is_open.wait()
                self.send_response(mock.status)
                self.send_header("Location", "/moved")
                self.end_headers()
                self.wfile.write(mock.body.encode())

            def log_message(self, *_: Any) -> None:
                pass

        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # Shasta hangs up on an answer that is too large
        self.url = f"http://127.0.0.1:{self.server.server_port}/keys"

    def __enter__(self) -> Self:
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.is_open.set()
        self.server.shutdown()
        self.server.server_close()
