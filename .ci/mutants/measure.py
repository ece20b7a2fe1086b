"""Runs the suite on each mutant in scope.toml, and compares the survivors with survivors.txt."""

import contextlib
import json
import os
import re
import resource
import signal
import subprocess
import sys
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import scratch
from scratch import HERE, JUDGE

# What caught each mutant. The next run tries that case first.
RESULTS = JUDGE.with_name("results.json")
MEMORY_BYTES = 4 << 30
# The memory store does not use this file, so its mutants are tried on the book's hand-written store.
BY_HAND = "kit/src/runtime/entry.rs"


def list_mutants():
    command = ["cargo", "mutants", "--list", "--json", "-p", "storewright"]
    mutants = json.loads(subprocess.check_output([*command, "--config", HERE / "scope.toml"]))
    # cargo-mutants does not apply `exclude_re` to the fields that it deletes.
    excluded = "|".join(tomllib.loads((HERE / "scope.toml").read_text())["exclude_re"])
    mutants, seen = [it for it in mutants if not re.search(excluded, it["name"])], Counter()
    for number, mutant in enumerate(mutants, 1):
        # A key has no line number, so it outlasts edits elsewhere in the file.
        key = re.sub(r":\d+:\d+", "", mutant["name"], count=1).removeprefix("kit/src/")
        seen[key] += 1
        mutant.update(number=number, key=key if seen[key] == 1 else f"{key} ({seen[key]})")
    return mutants


def run_unmutated():
    """Each case with the mutants that it reaches, quickest first. It stops if a case fails."""
    cases = [json.loads(line) for line in subprocess.check_output([JUDGE]).splitlines()]
    for case in cases:
        case["reached"] = set(case["reached"])
    return sorted(cases, key=lambda case: case["seconds"])


def judge(mutant, cases, last_catcher):
    """How the mutant ends, and in which case."""
    is_by_hand = mutant["file"] == BY_HAND
    cases = [it for it in cases if it["case"].startswith("by_hand/") == is_by_hand]
    cases = [it for it in cases if mutant["number"] in it["reached"]]
    if not cases:
        return "unreached", None
    cases.sort(key=lambda case: case["case"] != last_catcher)
    command = [JUDGE, *(case["case"] for case in cases)]
    environment = {**os.environ, "MUTANT": str(mutant["number"]), "RUST_BACKTRACE": "0"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        # The limit is on processor time, so that a busy machine makes no mutant look caught.
        seconds = 3
        for case in cases:
            seconds += 5 * case["seconds"]
            with contextlib.suppress(ProcessLookupError):
                resource.prlimit(process.pid, resource.RLIMIT_CPU, (int(seconds), resource.RLIM_INFINITY))
            line = process.stdout.readline()
            if not line:
                return "hung" if process.wait() == -signal.SIGXCPU else "crashed", case["case"]
            if json.loads(line)["failed"]:
                return "failed", case["case"]
    return "survived", None


def explained():
    lines = (HERE / "survivors.txt").read_text().splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def main(pattern=""):
    listed = list_mutants()
    mutants, constant = scratch.build(listed)
    print(f"{len(listed)} mutants: {len(mutants)} viable, and {len(constant)} in constants", flush=True)
    cases = run_unmutated()
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    mutants = [mutant for mutant in mutants if re.search(pattern, mutant["key"])]
    ends, unexplained, known = Counter(), 0, explained()

    def run(mutant):
        return judge(mutant, cases, results.get(mutant["key"], [None])[-1])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for mutant, (end, case) in zip(mutants, pool.map(run, mutants)):
            results[mutant["key"]] = end, case
            RESULTS.write_text(json.dumps(results, indent=0))
            ends[end] += 1
            if not case and mutant["key"] not in known:
                unexplained += 1
                print(f"{end}, at line {mutant['span']['start']['line']}: {mutant['key']}", flush=True)
            elif case and mutant["key"] in known:
                print(f"listed as a survivor, but {end} in {case}: {mutant['key']}", flush=True)
    caught = len(mutants) - ends["survived"] - ends["unreached"]
    print(f"{len(cases)} cases caught {caught} of {len(mutants)} mutants: {dict(ends)}")
    return f"{unexplained} survivors are not in survivors.txt" if unexplained else 0


sys.exit(main(*sys.argv[1:]))
