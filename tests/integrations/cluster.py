"""A real Ray cluster that keeps to loopback. Run as a module, this file is its head."""

import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).parents[2]
LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: be 127.0.0.1, and seek no route out
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(),
}


@contextmanager
def running_cluster(cores):
    """The address of a cluster, which ends with the block."""
    workers = {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
        "__RAY_WORKER_PROCESS_SETUP_HOOK_ENV_VAR": f"{__name__}.keep_to_loopback",
        # On a busy machine, Serve would kill a proxy that is still starting.
        "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "60",
    }
    with subprocess.Popen(
        [sys.executable, "-m", __name__, str(cores)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | LOOPBACK | workers,
    ) as head:
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:"), "the cluster did not start"
        yield address


def keep_to_loopback():
    """Run in each worker: a Serve replica would open a port on every interface."""
    from grpc.aio._server import Server

    bind = Server.add_insecure_port
    Server.add_insecure_port = lambda self, at: bind(self, at.replace("[::]", "127.0.0.1"))


def lead(cores):
    import ray
    from ray._private.node import Node

    # With the dashboard and statistics off, this process would still call cloud metadata services.
    mock.patch.object(Node, "start_api_server").start()  # and fail if Ray renames it
    context = ray.init(
        "local",
        num_cpus=cores,
        num_gpus=0,
        include_dashboard=False,
        log_to_driver=False,
        object_store_memory=100 << 20,
        _node_ip_address="127.0.0.1",
    )
    print(context.address_info["gcs_address"], flush=True)
    sys.stdin.read()
    ray.shutdown()


if __name__ == "__main__":
    lead(int(sys.argv[1]))
