"""The settings of Nomad's server and clients."""

from pathlib import Path
from typing import Any

from fleet import disk

CA = "nomad-agent-ca.pem"


def certificate(role: str) -> tuple[str, str]:
    """What `nomad tls` calls a role's certificate and key."""
    return f"global-{role}-nomad.pem", f"global-{role}-nomad-key.pem"


def _agent(name: str, address: str, data: Path, keys: Path, role: str) -> dict[str, Any]:
    cert, key = certificate(role)
    return {
        "name": name,
        "data_dir": str(data),
        "bind_addr": address,
        "advertise": dict.fromkeys(("http", "rpc", "serf"), address),
        # By default an agent calls HashiCorp, and looks for Consul.
        "disable_update_check": True,
        "consul": {"auto_advertise": False, "server_auto_join": False, "client_auto_join": False},
        "acl": {"enabled": True},
        "tls": {
            "http": True,
            "rpc": True,
            "verify_server_hostname": True,
            "verify_https_client": True,
            "ca_file": str(keys / CA),
            "cert_file": str(keys / cert),
            "key_file": str(keys / key),
        },
    }


def server(address: str, folder: Path) -> dict[str, Any]:
    return _agent("home", address, folder / "data", folder, "server") | {
        "server": {
            "enabled": True,
            "bootstrap_expect": 1,
            # A client has one to two times the TTL, and then the grace.
            "min_heartbeat_ttl": "2s",
            "heartbeat_grace": "5s",
        },
    }


def client(name: str, address: str, home_address: str) -> dict[str, Any]:
    return _agent(name, address, disk.NOMAD_DATA, disk.SETUP, "client") | {
        "client": {
            "enabled": True,
            "servers": [home_address],
            "network_interface": "eth0",
            "memory_total_mb": 4096,
            "cpu_total_compute": 8000,
            "meta": {"role": "agents", "name": name},
            # By default it probes the clouds' metadata addresses and Docker's socket.
            "options": {
                "fingerprint.denylist": "env_aws,env_gce,env_azure,env_digitalocean,consul,vault",
                "driver.allowlist": "raw_exec",
            },
        },
        "plugin": {"raw_exec": {"config": {"enabled": True}}},
    }
