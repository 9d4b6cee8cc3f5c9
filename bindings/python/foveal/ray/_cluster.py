"""Joins a Ray cluster, or starts one that stays on this machine. Ray must be imported after `confine_ray`."""

from __future__ import annotations

import contextlib
import logging
import os
import secrets
import shutil
import socket
import tempfile
import urllib.parse
from typing import Any, Iterator
from unittest import mock

from .._library import resolve_device
from ..errors import DeviceError, Error, UsageError
from ._console import interrupts, say

STORE_BYTES = 256 << 20
"""Of a local object store, beyond the model. It holds only the images on their way to a worker."""


def is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or host.startswith("127.")


def confine_ray(is_local: bool) -> None:
    """Keeps this process, and a Ray that it starts, from addressing any machine that the user did not name."""
    os.environ.update(
        RAY_USAGE_STATS_ENABLED="0",
        # Otherwise Ray learns its own address from a socket towards a public DNS server, and listens everywhere.
        # This is its default on Windows and macOS. A cluster's nodes keep the addresses that they were started with.
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    )
    if is_local:  # any user of the machine can reach loopback
        os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
        # On a busy machine, a proxy can take longer to start than the three checks of 5 s that Serve allows it.
        os.environ.setdefault("RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S", "50")


def without_api_server() -> Any:
    """Ray starts that server even without a dashboard or usage reports, and it then asks the clouds' metadata servers
    where it runs. There is no option against it. A release of Ray that lacks this method fails here instead."""
    return mock.patch("ray._private.node.Node.start_api_server")


def confine_replica() -> None:
    """Once it is made, each replica of Serve listens for the others on every interface, even on a node on loopback."""
    import ray
    from ray.serve._private import replica

    own, add_port = ray.util.get_node_ip_address(), replica.add_port_to_grpc_server
    if is_loopback(own):
        address = f"[{own}]:0" if ":" in own else f"{own}:0"
        replica.add_port_to_grpc_server = lambda server, _everywhere: add_port(server, address)


def start_local(device: str, model_bytes: int, folder: str, options: dict[str, Any]) -> None:
    import ray

    with without_api_server():
        ray.init(
            "local",
            include_dashboard=False,
            num_gpus=0 if device == "cpu" else None,
            resources={"TPU": 0},  # or Ray asks Google's metadata server about any that it finds
            object_store_memory=STORE_BYTES * (1 if device == "cpu" else 8) + model_bytes,
            _temp_dir=folder,
            **options,
        )


def join(address: str, options: dict[str, Any]) -> None:
    import ray

    try:
        if address != "auto":
            # Ray would go on trying for many minutes.
            socket.create_connection(host_and_port(address), timeout=10).close()
        ray.init(address, **options)
    except (OSError, ray.exceptions.RayError) as error:
        raise DeviceError(f"cannot join the Ray cluster at {address}: {error}") from None


def host_and_port(address: str) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urllib.parse.urlsplit(f"//{address}")
        if parts.hostname and parts.port and not parts.path:
            return parts.hostname, parts.port
    raise UsageError(
        f"a cluster's address is HOST:PORT or auto, not '{address}'. "
        "Run foveal-ray on one of its nodes, as `ray job submit` does"
    )


@contextlib.contextmanager
def connected(address: str | None, device: str, model_bytes: int) -> Iterator[str]:
    """Gives `device`, which for a local Ray is no longer "auto": Ray would take an unusable GPU for none."""
    if not address:
        resolved = resolve_device(device).partition(":")[0]
        if (device, resolved) == ("auto", "cpu"):
            say("there is no NVIDIA GPU, so the workers use the CPU")
        device = resolved
    options = {"log_to_driver": False, "logging_level": logging.ERROR}
    folder = None if address else tempfile.mkdtemp(prefix="foveal-")
    try:
        try:
            # Ray would keep the command line, with any camera's password, in its logs and its list of jobs.
            with mock.patch("ray._private.utils.get_entrypoint_name", return_value="foveal-ray"):
                if folder:
                    start_local(device, model_bytes, folder, options)
                elif address:
                    join(address, options)
        except SystemExit as stop:  # Ray has its own handler of SIGTERM from its start
            interrupts.take(int(stop.code or 0))
        finally:
            interrupts.install()
        yield device
    except Exception as error:
        if folder and not isinstance(error, Error):
            say(f"Ray's logs are kept in {folder}")
            folder = None
        raise
    finally:
        with interrupts.held():
            import ray

            ray.shutdown()
            if folder:
                shutil.rmtree(folder, ignore_errors=True)
