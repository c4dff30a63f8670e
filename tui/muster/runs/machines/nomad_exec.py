"""The channel of `nomad alloc exec`. That program would take home's memory for every run."""

from __future__ import annotations

import json
import select
from base64 import b64decode, b64encode
from ssl import SSLSocket

from muster.runs.machines.link import Down, explained, last_words
from muster.runs.machines.nomad_api import Api, Declined

try:
    import websocket
except ImportError:
    _ADVICE = "`pipx install --force '.[nomad]'` in a clone adds it"
    raise Down(f"it needs Muster's nomad extra; {_ADVICE}", lasting=True) from None

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_BROKEN = (OSError, ValueError, websocket.WebSocketException)


class Exec:
    def __init__(self, api: Api, allocation: str, task: str, argv: list[str]) -> None:
        self.api, self._said = api, b""
        query = {"task": task, "tty": "false", "command": json.dumps(argv)}
        url = f"ws://{api.host}{api.path(f'client/allocation/{allocation}/exec', **query)}"
        self._socket = api.connect()  # which has any TLS already
        self._web = websocket.WebSocket(skip_utf8_validation=True)
        try:
            self._web.connect(url, socket=self._socket, header=api.headers, suppress_origin=True)  # type: ignore[no-untyped-call]
        except websocket.WebSocketBadStatusException as error:
            raise Declined(error.status_code, last_words(error.resp_body or b"")) from None
        except _BROKEN as error:
            raise api.failure(error) from None

    def read(self, timeout: float, bells: Sequence[int]) -> bytes:
        own = self._socket.fileno()
        buffered = isinstance(self._socket, SSLSocket) and self._socket.pending()
        if not (buffered or own in select.select([own, *bells], [], [], timeout)[0]):
            return b""
        try:
            kind, data = self._web.recv_data(control_frame=True)
            if kind == websocket.ABNF.OPCODE_CLOSE:
                raise self._ended(f"Nomad says: {last_words(data[2:]) or 'closed'}")
            frame = json.loads(data) if kind == websocket.ABNF.OPCODE_TEXT else {}
            out, err = (
                b64decode(frame.get(one, {}).get("data", "")) for one in ("stdout", "stderr")
            )
        except _BROKEN as error:
            raise self.api.failure(error) from None
        self._said = (self._said + err)[-4000:]
        if frame.get("exited"):
            raise self._ended("`muster node attach` has ended")
        return out

    def _ended(self, otherwise: str) -> Down:
        return Down(explained(last_words(self._said) or otherwise))

    def write(self, data: bytes, patience: float) -> None:
        try:
            self._socket.settimeout(patience)
            self._web.send(json.dumps({"stdin": {"data": b64encode(data).decode()}}))
        except _BROKEN as error:
            raise self.api.failure(error) from None

    def close(self) -> None:
        self._socket.close()
