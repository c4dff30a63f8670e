"""The Nomad server at home, with its certificates and tokens."""

import json
import shutil
import ssl
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fleet import nomad_config, system
from fleet.nomad_config import CA, certificate
from fleet.system import NOMAD, run

PORT = 4646
POLICY = Path(__file__).with_name("policy.hcl")
# Ends the server when the input closes, and ends when the server does.
_TETHER = 'exec 3<&0; (read -r _ <&3; kill -KILL $$) & exec "$@" 3<&-'


class Nomad:
    def __init__(self, folder: Path, address: str) -> None:
        """Starts the server, which is of no use before `bootstrap`."""
        self._folder, self._address = folder, address
        self._log = folder / "log"
        self._management = ""
        folder.mkdir()
        run(NOMAD, "tls", "ca", "create", cwd=folder)
        for role in (["-server", "-additional-ipaddress", address], ["-client"], ["-cli"]):
            run(NOMAD, "tls", "cert", "create", *role, cwd=folder)
        cert, key = (folder / name for name in certificate("cli"))
        self._tls = ssl.create_default_context(cafile=folder / CA)
        self._tls.load_cert_chain(cert, key)
        self.env = {
            "NOMAD_ADDR": f"https://{address}:{PORT}",
            "NOMAD_CACERT": str(folder / CA),
            "NOMAD_CLIENT_CERT": str(cert),
            "NOMAD_CLIENT_KEY": str(key),
        }
        config = folder / "server.json"
        config.write_text(json.dumps(nomad_config.server(address, folder)))
        agent = (NOMAD, "agent", "-config", config)
        self._process = system.start("sh", "-c", _TETHER, "sh", *agent, log=self._log)

    def bootstrap(self) -> None:
        self._wait("Nomad's leader", lambda: self._call("GET", "status/leader"))
        self._management = self._call("POST", "acl/bootstrap")["SecretID"]
        self._call("POST", "acl/policy/muster", {"Name": "muster", "Rules": POLICY.read_text()})
        token = self._call("POST", "acl/token", {"Type": "client", "Policies": ["muster"]})
        self.env["NOMAD_TOKEN"] = token["SecretID"]
        # A client that comes before there is a key to sign its identity waits long to try again.
        self._wait("Nomad's keyring", lambda: self._call("GET", "operator/keyring/keys"))

    def stop(self) -> None:
        self._process.communicate()

    def install(self, setup: Path, name: str, address: str) -> None:
        for file in (CA, *certificate("client")):
            shutil.copy(self._folder / file, setup)
        config = nomad_config.client(name, address, self._address)
        (setup / "nomad.json").write_text(json.dumps(config))

    def cli(self, *args: str) -> str:
        return run(NOMAD, *args, env=self.env | {"NOMAD_TOKEN": self._management})

    def is_ready(self, name: str) -> bool:
        for node in self._call("GET", "nodes"):
            if node["Name"] == name and node["Status"] == "ready":
                # That status outlasts a fault by some seconds, so go through to the client.
                self._call("GET", f"client/stats?node_id={node['ID']}")
                return bool(node["Drivers"].get("raw_exec", {}).get("Healthy"))
        return False

    def purge(self) -> None:
        """Removes every job, and waits until their tasks have ended."""
        for job in self._call("GET", "jobs"):
            self.cli("job", "stop", "-purge", "-detach", "-yes", job["ID"])
        live = urlencode({"filter": 'ClientStatus == "pending" or ClientStatus == "running"'})
        self._wait("the tasks to end", lambda: not self._call("GET", f"allocations?{live}"))

    def _wait(self, what: str, condition: Callable[[], object]) -> None:
        system.wait_for(what, condition, self._process, self._log)

    def _call(self, method: str, path: str, body: object = None) -> Any:
        """Far cheaper than the CLI, which matters when polling."""
        with closing(HTTPSConnection(self._address, PORT, context=self._tls, timeout=10)) as http:
            data = None if body is None else json.dumps(body)
            http.request(method, f"/v1/{path}", data, {"X-Nomad-Token": self._management})
            response = http.getresponse()
            text = response.read().decode()
        if response.status != 200:
            raise OSError(f"{method} {path}: {response.status} {text}")
        return json.loads(text or "null")
