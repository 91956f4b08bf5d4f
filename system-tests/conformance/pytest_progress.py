"""A pytest plugin that names tests alike on every platform, and reports each as it starts and ends."""
import json
import os
import re


def plain_name(node_id):
    return re.sub(r"(<context factory for <.*?>>|<pyopencl.Platform .*?>)-?", "", node_id).replace("[]", "").split("::")[1]


def say(text):
    print(f"\n@@ {text}", flush=True)


def pytest_collection_modifyitems(items):
    selection = os.environ.get("CONFORMANCE_SELECTION")
    if selection is None:
        for item in items:
            say(f"test {plain_name(item.nodeid)}")
        return
    wanted = set(json.loads(selection))
    items[:] = [item for item in items if plain_name(item.nodeid) in wanted]


def pytest_runtest_logstart(nodeid):
    say(f"start {plain_name(nodeid)}")


def pytest_runtest_logreport(report):
    if report.when != "call" and report.passed:
        return
    print(report.longreprtext, getattr(report, "wasxfail", ""))
    say("end " + {"passed": "pass", "skipped": "skip", "failed": "fail"}[report.outcome])
