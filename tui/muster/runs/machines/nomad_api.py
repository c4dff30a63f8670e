"""Nomad's HTTP API, reached as its own command would: by the NOMAD_ variables."""

from __future__ import annotations

import json
import os
import socket
import ssl
from base64 import b64encode
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlencode, urlsplit

from muster.runs.machines.link import Down

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_PATIENCE = 10
_REPLY_LIMIT = 2**25


class Declined(Down):
    """Nomad answered, and said no."""

    def __init__(self, status: int, words: str) -> None:
        advice = "; check NOMAD_TOKEN and its policy" if status == 403 else ""
        super().__init__(f"Nomad says {status}: {words.strip()}{advice}", lasting=status < 429)
        self.words = words


class Api:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = {name[6:]: one for name, one in env.items() if one and name[:6] == "NOMAD_"}
        self._tls: ssl.SSLContext | None = None
        self.address = self._env.get("ADDR") or "http://127.0.0.1:4646"
        self.headers = {}
        if token := self._env.get("TOKEN", "").strip():
            self.headers["X-Nomad-Token"] = token
        if login := self._env.get("HTTP_AUTH"):
            self.headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"

    @property
    def host(self) -> str:
        return urlsplit(self.address).netloc

    def path(self, path: str, **query: str) -> str:
        scope = {name.lower(): self._env.get(name) for name in ("NAMESPACE", "REGION")}
        query |= {name: value for name, value in scope.items() if value}
        return f"{urlsplit(self.address).path.rstrip('/')}/v1/{path}?{urlencode(query)}"

    def connect(self) -> socket.socket:
        try:
            url = urlsplit(self.address)
            if url.scheme not in ("http", "https") or not url.hostname:
                raise Down("NOMAD_ADDR must start with http:// or https://", lasting=True)
            if not all(one.isascii() and one.isprintable() for one in self.headers.values()):
                raise Down("NOMAD_TOKEN holds more than a token", lasting=True)
            tls = self._context() if url.scheme == "https" else None
            port = url.port or (443 if tls else 80)
            plain = socket.create_connection((url.hostname, port), _PATIENCE)
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            name = self._env.get("TLS_SERVER_NAME") or url.hostname
            return tls.wrap_socket(plain, server_hostname=name) if tls else plain
        except (OSError, ValueError) as error:
            raise self.failure(error) from None

    def _context(self) -> ssl.SSLContext:
        if self._tls is None:
            setting = self._env.get
            try:
                authorities = self._authorities()
                tls = ssl.create_default_context(cafile=next(iter(authorities), None))
                for authority in authorities[1:]:
                    tls.load_verify_locations(authority)
                if certificate := setting("CLIENT_CERT"):
                    tls.load_cert_chain(certificate, setting("CLIENT_KEY"), password="")
            except OSError as error:
                which = "NOMAD_CACERT, NOMAD_CAPATH, NOMAD_CLIENT_CERT or NOMAD_CLIENT_KEY"
                raise Down(f"cannot read {which}: {error.strerror}", lasting=True) from None
            if setting("SKIP_VERIFY", "").lower() in ("1", "t", "true"):
                tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
            self._tls = tls
        return self._tls

    def _authorities(self) -> list[str]:
        """Nomad reads all of a folder's files, where OpenSSL wants them named by their hashes."""
        if file := self._env.get("CACERT"):
            return [file]
        folder = self._env.get("CAPATH")
        return [one.path for one in os.scandir(folder) if one.is_file()] if folder else []

    def call(self, method: str, path: str, body: object = None, **query: str) -> Any:
        connection = HTTPConnection(self.host)
        connection.sock = self.connect()
        try:
            data = None if body is None else json.dumps(body).encode()
            connection.request(method, self.path(path, **query), data, self.headers)
            reply = connection.getresponse()
            said = reply.read(_REPLY_LIMIT)
            if reply.status != 200:
                raise Declined(reply.status, said[:1000].decode(errors="replace"))
            return json.loads(said or "null")
        except (OSError, HTTPException, ValueError) as error:
            raise self.failure(error) from None
        finally:
            connection.close()

    def failure(self, error: Exception) -> Down:
        words = getattr(error, "verify_message", None) or getattr(error, "strerror", None)
        unset = "" if self._env.get("ADDR") else " (NOMAD_ADDR is not set)"
        hung_up = isinstance(error, BrokenPipeError | ConnectionResetError | ssl.SSLEOFError)
        if self._tls and hung_up and "CLIENT_CERT" not in self._env:
            unset = " (NOMAD_CLIENT_CERT is not set)"
        return Down(f"Nomad at {self.address}{unset}: {words or error}")
