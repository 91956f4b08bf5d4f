"""Runs third-party OpenCL suites on a driver directly and through the pool, and lists every test
that differs. The agent cannot see the client's files. Exits with 1 if a test differs for no known
reason."""
import argparse
import contextlib
import json
import os
import re
import shutil
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from threading import Event, Lock

import drivers
from pool import running_pool
from process import Side
from report import FAILURE, compare, print_report, print_slices
from suites import all_suites

ROOT = Path(__file__).resolve().parents[2]
QUICK = [
    "piglit-custom",
    "piglit-api:clenqueue*",
    "piglit-api:cl*program",
    "piglit-program:build/macro*",
    "pyopencl-wrapper",
    "clblast:xaxpy",
    "ffmpeg:unsharp-32*",
]
interrupted = Event()


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="scripts/conformance", description=__doc__, epilog="Suites: " + ", ".join(all_suites(None, 1))
    )
    add = parser.add_argument
    add("selection", nargs="*", metavar="SUITE[:TEST]", help="what to run; * and ? match (default: all)")
    add("--quick", action="store_true", help="run the part that CI runs")
    add("--list", action="store_true", help="name the selected tests and run none")
    add("--driver", choices=drivers.NAMES, default="pocl")
    add("--prefix", type=Path, metavar="DIR", help="holds pocl7 or intel (default: install it with micromamba)")
    add("--payload-path", choices=["mapped", "ring"], default="mapped", help="how the worker moves bulk data")
    add("--transport", choices=["tcp", "shm"], default="tcp")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="one more setting for the guest")
    add("--fuse", action="store_true", help="fuse two PoCL devices, and force every safe split")
    add("--slices", action="store_true", help="run every launch in slices, unless that is not safe")
    add("--khronos", type=Path, metavar="DIR", help="holds the Khronos suite's built test_api and its kin")
    add("--sample", type=int, default=10, metavar="N", help="run every Nth test of piglit-builtin (default: 10)")
    add("--results", type=Path, default=ROOT / "target/conformance", metavar="DIR", help="keeps results and logs")
    add("--reuse-direct", action="store_true", help="take the direct results that an earlier run kept")
    add("--resume", action="store_true", help="as --reuse-direct, and run only what failed or has not run")
    add("--direct-only", action="store_true", help="only make the direct results")
    add("--jobs", type=int, default=1, metavar="N", help="programs to run at once (default: 1)")
    add("--time-factor", type=float, default=1, metavar="X", help="multiplies each test's time limit")
    arguments = parser.parse_args()
    if any("=" not in setting for setting in arguments.set):
        parser.error("--set takes KEY=VALUE")
    if min(arguments.sample, arguments.jobs, arguments.time_factor) <= 0:
        parser.error("--sample, --jobs and --time-factor must be positive")
    if arguments.prefix and arguments.driver not in drivers.CONDA:
        parser.error(f"--prefix needs --driver {' or '.join(drivers.CONDA)}")
    if arguments.fuse:
        if arguments.driver != "pocl":
            parser.error("--fuse needs --driver pocl, which can show two devices")
        arguments.set += ["CLPOOL_FUSE=1", "CLPOOL_FUSE_SPLIT=always"]
    return arguments


def select_tests(arguments, suites, side):
    """Gives {suite: [test]}. A suite that is not installed is an error, unless all were asked for."""
    selection = arguments.selection + (QUICK if arguments.quick else [])
    selected = {}
    for item in selection or ["*"]:
        suite_pattern, _, pattern = item.partition(":")
        matched = False
        for name, suite in suites.items():
            if not fnmatchcase(name, suite_pattern):
                continue
            if suite.missing():
                if selection:
                    sys.exit(f"conformance: {name} needs {suite.missing()}")
                print(f"NOT RUN: {name} needs {suite.missing()}")
                continue
            for test in suite.tests(side):
                if test == pattern or fnmatchcase(test, pattern or "*"):
                    selected.setdefault(name, {})[test] = None
                    matched = True
        if not matched:
            sys.exit(f"conformance: no test matches '{item}'. See --list.")
    return {name: list(tests) for name, tests in selected.items()}


class Record:
    """One side's results of one suite. Saved after each test, so that a run can be resumed."""

    def __init__(self, side, suite):
        self.directory = side.logs / suite
        self.file = side.logs / f"{suite}.json"
        self.results = json.loads(self.file.read_text()) if self.file.exists() else {}
        self.lock = Lock()

    def add(self, name, result):
        with self.lock:
            self.directory.mkdir(parents=True, exist_ok=True)
            (self.directory / (re.sub(r"[^\w.-]", "_", name)[:200] + ".log")).write_text(result.output)
            self.results[name] = {"status": result.status, "answer": result.answer, "subtests": result.subtests}
            draft = self.file.with_suffix(".new")
            draft.write_text(json.dumps(self.results, indent=1))
            draft.replace(self.file)


def run_side(side, suites, wanted, records, jobs):
    def run(suite, names):
        for name, result in suites[suite].run(side, names):
            if interrupted.is_set():
                return
            records[suite].add(name, result)
            print(f"{side.name} {suite}:{name} {result.status}", file=sys.stderr)

    with ThreadPoolExecutor(jobs) as executor:
        tasks = []
        for suite, names in wanted.items():
            batches = [[name] for name in names] if suites[suite].independent else [names]
            tasks += [executor.submit(run, suite, batch) for batch in batches]
        try:
            for task in tasks:
                task.result()
        except BaseException:
            interrupted.set()
            executor.shutdown(wait=False, cancel_futures=True)
            side.stop()
            raise


def conformance(arguments, scratch):
    results = arguments.results.resolve() / arguments.driver
    suites = all_suites(arguments.khronos and arguments.khronos.resolve(), arguments.sample)
    plain = {key: value for key, value in os.environ.items() if not key.startswith(("CLPOOL_", "OCL_ICD_"))}
    chosen, direct_only = drivers.driver_environment(arguments.driver, arguments.prefix, ROOT)
    driver = {**plain, **chosen}

    def new_side(name, environment):
        # Programs keep binaries in these directories; empty ones make them build from source.
        home = scratch / re.sub(r"\W", "_", name)
        home.mkdir()
        environment = {**environment, "XDG_CACHE_HOME": str(home), "XDG_DATA_HOME": str(home)}
        return Side(name, environment, home, results / name, arguments.time_factor)

    direct_side = new_side("direct", {"POCL_CACHE_DIR": str(results / "pocl-cache"), **driver, **direct_only})
    selected = select_tests(arguments, suites, direct_side)
    if arguments.list:
        print(*(f"{suite}:{name}" for suite, names in selected.items() for name in names), sep="\n")
        return 0

    def only(needed):
        return {suite: [name for name in names if needed(suite, name)] for suite, names in selected.items()}

    direct = {suite: Record(direct_side, suite) for suite in selected}
    reuse = arguments.reuse_direct or arguments.resume
    wanted = only(lambda suite, name: not reuse or name not in direct[suite].results)
    run_side(direct_side, suites, wanted, direct, arguments.jobs)
    if arguments.direct_only:
        return 0

    settings = {"CLPOOL_TRANSPORT": arguments.transport, **dict(item.split("=", 1) for item in arguments.set)}
    mode = [arguments.transport, arguments.payload_path, *["slices"] * arguments.slices, *arguments.set]
    label = "-".join(["pool", *mode]).replace("/", "_")
    pool_side = new_side(label, {**plain, "CLPOOL_LOG": "info", **settings})
    pool = {suite: Record(pool_side, suite) for suite in selected}

    def pair(suite, name):
        return direct[suite].results[name], pool[suite].results[name]

    def unsettled(suite, name):
        if name not in pool[suite].results:
            return True
        return compare(arguments.driver, suite, name, *pair(suite, name))[0] == FAILURE

    wanted = only(lambda suite, name: not arguments.resume or unsettled(suite, name))
    if any(wanted.values()):
        hidden = {scratch, *(path for suite in suites.values() for path in suite.client_files)}
        agent = {**driver, "CLPOOL_PAYLOAD_PATH": arguments.payload_path}
        if arguments.fuse:
            agent["POCL_DEVICES"] = "pthread pthread"
        if arguments.slices:
            agent.update(CLPOOL_SLICING="always", CLPOOL_LOG="debug")
        with running_pool(ROOT, results / "state", agent, hidden) as guest:
            pool_side.environment.update(guest)
            run_side(pool_side, suites, wanted, pool, arguments.jobs)

    pairs = {suite: {name: pair(suite, name) for name in names} for suite, names in selected.items()}
    failures = print_report(arguments.driver, pairs)
    if arguments.slices and any(wanted.values()) and not print_slices(results / "state/agent.log"):
        print("FAILURE: no launch ran in slices")
        failures += 1
    print(f"\nEach test's output is under {direct_side.logs} and {pool_side.logs}.")
    return 1 if failures else 0


def main():
    arguments = parse_arguments()
    if not shutil.which("bwrap"):
        sys.exit("conformance: hiding the client's files needs the package bubblewrap")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="clpool-client-") as scratch:
        return conformance(arguments, Path(scratch))
    return 130


if __name__ == "__main__":
    sys.exit(main())
