"""A broker and one agent that cannot see the client's files."""
import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from process import end_group

START_SECONDS = 120


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def wait_until(ready, process, log):
    deadline = time.monotonic() + START_SECONDS
    while not ready():
        if process.poll() is not None or time.monotonic() > deadline:
            sys.exit(f"conformance: the pool did not start. {log} says:\n{log.read_text()}")
        time.sleep(0.2)


@contextlib.contextmanager
def running_pool(root, state, agent_environment, hidden):
    """Yields the settings of a guest. The agent sees each directory of `hidden` as empty.

    The agent's compiler cache lies under `state`, and so lasts from run to run.
    """
    clpool = root / "bin/clpool"
    shim = root / "cli/target/dist/native/libclpool_icd.so"
    if not shim.exists():
        sys.exit(f"conformance: {shim} is missing. Run scripts/build first.")
    state.mkdir(parents=True, exist_ok=True)

    with contextlib.ExitStack() as stack:
        # A Unix socket's path must be short.
        private = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="clpool-")))
        broker_address = free_address()

        def start(role, mounts, options):
            log = state / f"{role}.log"
            command = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--chdir", "/", *mounts]
            command += [clpool, role, "--socket-dir", private / "sockets", *options]
            with log.open("w") as sink:
                process = subprocess.Popen(
                    command,
                    env=agent_environment,
                    stdin=subprocess.DEVNULL,
                    stdout=sink,
                    stderr=sink,
                    start_new_session=True,
                )
            stack.callback(end_group, process)
            return process, log

        def access(token):
            return ["--broker", broker_address, "--token-file", private / "broker" / token]

        def has_devices():
            command = [clpool, "devices", "--json", *access("client.token")]
            listing = subprocess.run(command, capture_output=True, check=False, timeout=60)
            return listing.returncode == 0 and json.loads(listing.stdout)

        broker = start("broker", [], ["--listen", broker_address, "--state-dir", private / "broker"])
        wait_until((private / "sockets/broker.sock").exists, *broker)
        mounts = [word for path in hidden if path.is_dir() for word in ("--tmpfs", path)]
        options = ["--listen", free_address(), "--state-dir", state / "agent", "--name", "conformance"]
        # Hundreds of short programs keep every core busy, and warming spares would only add to that.
        options += ["--spares", "0"]
        wait_until(has_devices, *start("agent", mounts, [*access("agent.token"), *options]))

        (private / "clpool.icd").write_text(f"{shim}\n")
        yield {
            "OCL_ICD_VENDORS": str(private / "clpool.icd"),
            "CLPOOL_BROKER": broker_address,
            "CLPOOL_TOKEN_FILE": str(private / "broker/client.token"),
        }
