"""The third-party suites: how to list their tests, run them and read their verdicts."""
import ast
import gzip
import hashlib
import json
import re
import shutil
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree


@dataclass
class Result:
    # pass, skip, fail, crash or timeout
    status: str
    output: str = ""
    # What must be equal on both sides, where a test has no verdict of its own.
    answer: str = ""
    subtests: dict = field(default_factory=dict)


class Suite:
    # Directories whose files only the client may see.
    client_files = ()
    # Whether each test has a process of its own, and may run beside the others.
    independent = True

    def missing(self):
        """What to install, or None if the suite can run."""
        raise NotImplementedError

    def tests(self, side):
        raise NotImplementedError

    def run(self, side, names):
        """Yields (name, Result) for each of the names."""
        raise NotImplementedError


class BatchedSuite(Suite):
    """Runs many tests in one process, and goes on in a new one after a crash or a hang."""

    independent = False
    # Matches the line that announces a test, with its name as group 1.
    start_line = None

    def run_batch(self, side, names):
        raise NotImplementedError

    def verdict(self, name, output):
        """The test's status, or None if it did not end."""
        raise NotImplementedError

    def run(self, side, names):
        left = list(names)
        while left:
            outcome = self.run_batch(side, left)
            starts = [m for m in self.start_line.finditer(outcome.output) if m[1] in left]
            if not starts:
                yield from ((name, Result(outcome.abnormal_end or "fail", outcome.output)) for name in left)
                return
            for start, end in zip(starts, [m.start() for m in starts[1:]] + [None]):
                output = outcome.output[start.start() : end]
                status = self.verdict(start[1], output) or "crash"
                if end is None:
                    status = outcome.abnormal_end or status
                left.remove(start[1])
                yield start[1], Result(status, output)


class Piglit(Suite):
    HOME = Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH") / "piglit"
    client_files = (HOME,)

    def __init__(self, group, every=1):
        self.group = group
        self.every = every

    def missing(self):
        return None if self.HOME.is_dir() else "the package piglit"

    def commands(self):
        commands = {}
        with gzip.open(self.HOME / "tests/cl.xml.gz") as profile:
            for test in ElementTree.parse(profile).getroot():
                options = {option.get("name"): ast.literal_eval(option.get("value")) for option in test}
                group, name = test.get("name").split("@", 1)
                source = options.get("filename", "")
                if source.startswith("generated_tests/"):
                    group = "store" if "/store/" in source else "builtin"
                if group == self.group:
                    command = options.get("command") or ["cl-program-tester", self.HOME / source]
                    commands[name.replace("@", "/")] = [self.HOME / "bin" / command[0], *command[1:]]
        return commands

    def tests(self, side):
        return sorted(self.commands())[:: self.every]

    def run(self, side, names):
        commands = self.commands()
        for name in names:
            outcome = side.run(commands[name], 300, cwd=self.HOME, environment={"PIGLIT_SOURCE_DIR": str(self.HOME)})
            subtests = dict(re.findall(r'^PIGLIT: \{"subtest": \{"(.*)" : "(\w+)"\}\}', outcome.output, re.M))
            verdict = re.findall(r'^PIGLIT: \{"result": "(\w+)"', outcome.output, re.M)
            status = outcome.abnormal_end or (verdict[-1] if verdict else "fail")
            yield name, Result("fail" if status == "warn" else status, outcome.output, subtests=subtests)


class Khronos(BatchedSuite):
    start_line = re.compile(r"^(\w+)\.\.\.$", re.M)

    def __init__(self, name, directory):
        found = sorted(directory.rglob(f"test_{name}")) if directory else []
        self.program = found[0] if found else None
        self.client_files = [self.program.parent] if found else []

    def missing(self):
        return None if self.program else "its built program: give --khronos DIR"

    def tests(self, side):
        return side.run([self.program, "--help"], 30).output.partition("Test names:\n")[2].split()

    def run_batch(self, side, names):
        command = ["stdbuf", "-oL", self.program, *names]
        return side.run(command, 600, cwd=self.program.parent, progress=self.start_line)

    def verdict(self, name, output):
        if f"{name} FAILED" in output or "clFinish failed: " in output or "Unable to create testing" in output:
            return "fail"
        if f"{name} passed" in output:
            return "pass"
        return "skip" if re.search(rf"{name} (test not supported|skipped|test currently not)", output) else None


class PyOpenCl(BatchedSuite):
    HOME = Path("/usr/share/doc/python-pyopencl-doc/examples")
    client_files = (HOME, Path("/usr/lib/python3/dist-packages/pyopencl"))
    start_line = re.compile(r"^@@ start (.*)$", re.M)

    def __init__(self, name):
        self.file = f"test_{name}.py"

    def missing(self):
        installed = (self.HOME / self.file).exists() and self.client_files[1].is_dir()
        return None if installed else "the packages python3-pyopencl, python-pyopencl-doc and python3-pytest"

    def pytest(self, side, options, environment):
        command = ["/usr/bin/python3", "-B", "-m", "pytest", "-qs", "--tb=short", "-p", "no:cacheprovider"]
        command += ["-p", "pytest_progress", *options, self.file]
        environment = {"PYOPENCL_TEST": "0", "PYTHONPATH": str(Path(__file__).parent), **environment}
        return side.run(command, 600, cwd=self.HOME, environment=environment, progress=self.start_line)

    def tests(self, side):
        return re.findall(r"^@@ test (.*)$", self.pytest(side, ["--collect-only"], {}).output, re.M)

    def run_batch(self, side, names):
        return self.pytest(side, [], {"CONFORMANCE_SELECTION": json.dumps(names)})

    def verdict(self, name, output):
        verdicts = re.findall(r"^@@ end (\w+)$", output, re.M)
        return verdicts[-1] if verdicts else None


class Hashcat(Suite):
    client_files = (Path("/usr/share/hashcat"),)
    independent = False
    HASH = hashlib.md5(b"lemon").hexdigest()

    def missing(self):
        return None if shutil.which("hashcat") else "the package hashcat"

    def tests(self, side):
        # The first run leaves its binaries in the side's cache directory, and the second loads them.
        return ["md5-from-source", "md5-from-saved-binaries"]

    def run(self, side, names):
        for name in names:
            command = ["hashcat", "-m", "0", "-a", "3", "-D", "1,2", "-O", "--potfile-disable", self.HASH]
            outcome = side.run([*command, "?l" * 5], 1200)
            found = outcome.exit_status == 0 and f"{self.HASH}:lemon" in outcome.output
            yield name, Result(outcome.abnormal_end or ("pass" if found else "fail"), outcome.output)


class ClBlast(Suite):
    def missing(self):
        return None if shutil.which("clblast_test_xaxpy") else "the package clblast-tests"

    def tests(self, side):
        return ["xaxpy", "xdot", "xgemv"]

    def run(self, side, names):
        for name in names:
            outcome = side.run([f"clblast_test_{name}", "-q"], 900)
            counts = re.findall(r"(\d+) test\(s\) (passed|skipped|failed)", outcome.output)
            total = {kind: sum(int(n) for n, k in counts if k == kind) for kind in ("passed", "skipped", "failed")}
            good = outcome.exit_status == 0 and total["passed"] and not total["failed"]
            yield name, Result(outcome.abnormal_end or ("pass" if good else "fail"), outcome.output, str(total))


class Ffmpeg(Suite):
    CASES = ["unsharp-320x240", "unsharp-322x242", "unsharp-1280x720", "avgblur-854x480", "transpose-350x198"]

    def missing(self):
        return None if shutil.which("ffmpeg") else "the package ffmpeg"

    def tests(self, side):
        return self.CASES

    def run(self, side, names):
        for name in names:
            effect, size = name.split("-")
            command = ["ffmpeg", "-v", "error", "-init_hw_device", "opencl=o:0.0", "-filter_hw_device", "o"]
            command += ["-f", "lavfi", "-i", f"testsrc2=s={size}:r=10:d=1"]
            command += ["-vf", f"format=yuv420p,hwupload,{effect}_opencl,hwdownload,format=yuv420p"]
            outcome = side.run([*command, "-f", "framemd5", "-"], 180)
            frames = re.findall(r"^0,.* ([0-9a-f]{32})$", outcome.output, re.M)
            status = outcome.abnormal_end or ("pass" if outcome.exit_status == 0 and frames else "fail")
            yield name, Result(status, outcome.output, hashlib.sha256("".join(frames).encode()).hexdigest()[:16])


class Clpeak(Suite):
    def missing(self):
        return None if shutil.which("clpeak") else "the package clpeak"

    def tests(self, side):
        return ["global-bandwidth", "compute-sp", "compute-integer", "transfer-bandwidth", "kernel-latency"]

    def run(self, side, names):
        for name in names:
            outcome = side.run(["clpeak", f"--{name}"], 900)
            # clpeak exits with 0 after a failed call, which it prints as "clName (-5)".
            failed = outcome.exit_status != 0 or re.search(r"\(-\d+\)|Tests skipped", outcome.output)
            measured = re.search(r"^ +(float|int|enqueue|Kernel launch).*: \d", outcome.output, re.M)
            yield name, Result(outcome.abnormal_end or ("fail" if failed or not measured else "pass"), outcome.output)


class Behaviour(Suite):
    """The project's own cases, of which some need a newer driver than scripts/test has."""

    independent = False
    HOME = Path(__file__).resolve().parents[1]
    PROGRAM = HOME / "target/programs/behaviour"

    def missing(self):
        return None if self.PROGRAM.exists() else f"its program: run make -C {self.HOME}"

    def tests(self, side):
        return [line.split()[1] for line in side.run([self.PROGRAM, "--list"], 30).output.splitlines()]

    def run(self, side, names):
        outcome = side.run([self.PROGRAM, *names], 900)
        verdicts = {name: word for word, name in re.findall(r"^(ok|skipped|FAILED) (\S+)$", outcome.output, re.M)}
        for name in names:
            # A case that only the pool must pass is skipped on a driver directly.
            status = {"ok": "pass", "skipped": "skip", "FAILED": "fail"}.get(verdicts.get(name))
            yield name, Result(status or outcome.abnormal_end or "crash", outcome.output)


KHRONOS = [
    "api",
    "buffers",
    "events",
    "compiler",
    "svm",
    "spirv_new",
    "device_partition",
    "cl_khr_command_buffer",
]


def all_suites(khronos_directory, sample):
    return {
        **{f"piglit-{group}": Piglit(group) for group in ("api", "custom", "program", "store")},
        "piglit-builtin": Piglit("builtin", sample),
        **{f"khronos-{name}": Khronos(name, khronos_directory) for name in KHRONOS},
        **{f"pyopencl-{name}": PyOpenCl(name) for name in ("wrapper", "enqueue_copy", "array")},
        "behaviour": Behaviour(),
        "hashcat": Hashcat(),
        "clblast": ClBlast(),
        "ffmpeg": Ffmpeg(),
        "clpeak": Clpeak(),
    }
