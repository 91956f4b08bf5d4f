"""Runs one test program, bounded in time, and leaves none of its processes behind."""
import contextlib
import os
import select
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Outcome:
    output: str
    # None if the program ran out of time.
    exit_status: int | None

    @property
    def abnormal_end(self):
        """'timeout', 'crash', or None if the program exited by itself."""
        if self.exit_status is None:
            return "timeout"
        return "crash" if self.exit_status < 0 else None


@dataclass
class Side:
    """One way to reach a device: the driver directly, or the pool."""

    name: str
    environment: dict
    # The programs' working directory, which the agent cannot see.
    scratch: Path
    logs: Path
    time_factor: float
    running: set = field(default_factory=set)
    stopped: bool = False

    def stop(self):
        """Ends the programs that other threads are running."""
        self.stopped = True
        for process in list(self.running):
            end_group(process)

    def run(self, command, seconds, cwd=None, environment=None, progress=None):
        """Each line that matches the pattern `progress` starts the time limit anew."""
        if self.stopped:
            return Outcome("", None)
        limit = seconds * self.time_factor
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=cwd or self.scratch,
            env={**self.environment, **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self.running.add(process)
        output = bytearray()
        exit_status = None
        try:
            deadline = time.monotonic() + limit
            while select.select([process.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
                chunk = os.read(process.stdout.fileno(), 1 << 16)
                if not chunk:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        exit_status = process.wait(max(1, deadline - time.monotonic()))
                    break
                line_start = output.rfind(b"\n") + 1
                output += chunk
                if progress and progress.search(output[line_start:].decode(errors="replace")):
                    deadline = time.monotonic() + limit
                elif time.monotonic() > deadline:
                    break
        finally:
            end_group(process)
            self.running.discard(process)
            process.stdout.close()
        return Outcome(output.decode(errors="replace"), exit_status)


def end_group(process):
    """Ends a process that leads a group of its own, and the rest of that group."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
