"""Compares the two sides' results, test by test."""
import re
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

SAME, ABSENT, KNOWN, BETTER, FAILURE = "same", "absent", "known", "better", "FAILURE"


def known_differences():
    lines = (Path(__file__).parent / "known-differences.tsv").read_text().splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")]


def compare(driver, suite, name, direct, pool):
    """Gives the kind of difference and a line about it. Even a skip needs a stated reason."""
    lost = [part for part, status in direct["subtests"].items() if status == "pass" != pool["subtests"].get(part)]
    change = f"{direct['status']} directly, {pool['status']} through the pool"
    if direct["status"] == pool["status"]:
        if direct["status"] == "pass" and direct["answer"] != pool["answer"]:
            return FAILURE, f"the answer is {direct['answer']} directly, {pool['answer']} through the pool"
        if not lost:
            return SAME, ""
    elif not lost and (pool["status"] == "pass" or (pool["status"] == "skip" and direct["status"] != "pass")):
        return BETTER, change
    if lost:
        change += f", where {len(lost)} of its parts no longer pass, such as '{lost[0]}'"
    for drivers, known_suite, pattern, status, reason in known_differences():
        applies = fnmatchcase(driver, drivers) and known_suite == suite and fnmatchcase(name, pattern)
        if applies and status == pool["status"]:
            return ABSENT if status == "skip" else KNOWN, f"{change}: {reason}"
    # A test that is broken on the driver itself may break in another way through the pool.
    broken = direct["status"] in ("fail", "crash", "timeout")
    return KNOWN if broken and not lost and pool["status"] != "timeout" else FAILURE, change


def print_report(driver, results):
    """Takes {suite: {test: (direct, pool)}}, and returns the number of failures."""
    titles = {
        BETTER: "Do not pass directly, and pass or skip through the pool",
        ABSENT: "Skip for a feature that the pool reports as absent",
        KNOWN: "Differ for a known reason, or fail directly too",
        FAILURE: "FAILURES",
    }
    lines = {kind: [] for kind in (SAME, *titles)}
    row = "{:22} {:>6} {:>14} {:>13} {:>7} {:>6} {:>9}".format
    table = [row("suite", "tests", "pass directly", "pass in pool", "absent", "known", "failures")]
    for suite, tests in results.items():
        kinds = Counter()
        for name, pair in tests.items():
            kind, text = compare(driver, suite, name, *pair)
            kinds[kind] += 1
            lines[kind].append(f"  {suite}:{name}: {text}")
        passes = [sum(pair[side]["status"] == "pass" for pair in tests.values()) for side in (0, 1)]
        table.append(row(suite, len(tests), *passes, kinds[ABSENT], kinds[KNOWN], kinds[FAILURE]))
    for kind, title in titles.items():
        if lines[kind]:
            print(f"\n{title}:", *lines[kind], sep="\n")
    print("", *table, sep="\n")
    return len(lines[FAILURE])


def print_slices(agent_log):
    """Counts the kernels by how their launches ran, and returns whether any ran in slices."""
    log = agent_log.read_text(errors="replace")
    sliced = Counter(re.sub(r"\d+", "several", how) for how in re.findall(r" (ran in \w+ slices?)$", log, re.M))
    whole = Counter(f"ran whole: {why}" for why in re.findall(r" runs whole: (.*)$", log, re.M))
    print("\nkernels", *(f"{count:7} {how}" for how, count in sliced.most_common() + whole.most_common()), sep="\n")
    return bool(sliced)
