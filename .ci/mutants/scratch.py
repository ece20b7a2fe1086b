"""Builds one copy of the workspace that holds every viable mutant, and the judge that runs the suite."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from switches import with_switches

HERE = Path(__file__).parent
TARGET = Path(os.environ["CARGO_TARGET_DIR"])
COPY = TARGET / "mutants" / "workspace"
JUDGE = TARGET / "mutants" / "judge"


def write(path, content):
    """Leaves an unchanged file alone, so that Cargo builds no more than it must."""
    path = COPY / path
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def copy_workspace(mutated):
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    paths = subprocess.check_output(listing, text=True).splitlines()
    files = {path: Path(path).read_bytes() for path in paths if Path(path).is_file()}
    manifest = files["Cargo.toml"].replace(b"members = [", b'members = [".ci/mutants/judge",')
    files["Cargo.toml"] = manifest.replace(b'missing_docs = "deny"', b'warnings = "allow"')
    files["kit/src/lib.rs"] += b"pub mod switch;\n"
    files["kit/src/switch.rs"] = (HERE / "switch.rs").read_bytes()
    for path in files.keys() - mutated:
        write(path, files[path])
    return files


def blamed(span):
    """The mutant whose text an error points into, if there is one."""
    while span["expansion"]:
        span = span["expansion"]["span"]
    before = (COPY / span["file_name"]).read_bytes()[: span["byte_start"]]
    marks = re.findall(rb"/\*<(\d+)\*/|/\*\d+>\*/", before)
    return int(marks[-1]) if marks and marks[-1] else None


def unviable_numbers():
    check = ["cargo", "check", "-q", "-p", "storewright", "--message-format=json"]
    checked, numbers = subprocess.run(check, cwd=COPY, stdout=subprocess.PIPE), set()
    messages = [json.loads(line).get("message") for line in checked.stdout.splitlines()]
    errors = [it for it in messages if it and it["level"] == "error"]
    for error in errors:
        numbers.update(blamed(span) for span in error["spans"] if span["is_primary"])
    numbers.discard(None)
    if checked.returncode and not numbers:
        sys.exit("".join(error["rendered"] for error in errors) + "No mutant explains these errors.")
    return numbers


def build(mutants):
    """Returns the mutants that the judge has, and those in constants, which it cannot have."""
    sources = {mutant["file"]: Path(mutant["file"]).read_bytes() for mutant in mutants}
    files = copy_workspace(sources.keys())
    # Which mutants are unviable follows from the kit alone, so a change to the cases need not ask again.
    kit = [files[path] for path in sorted(files) if path.startswith(("kit/", ".ci/mutants/scope"))]
    noted = JUDGE.with_name(f"unviable-{hashlib.sha256(b''.join(kit)).hexdigest()[:16]}.json")
    dropped = set(json.loads(noted.read_text())) if noted.exists() else set()
    while True:
        mutants = [mutant for mutant in mutants if mutant["number"] not in dropped]
        switched, constant = set(), []
        for file, source in sources.items():
            source, unswitched = with_switches(source, [it for it in mutants if it["file"] == file])
            write(file, source)
            switched.update(map(int, re.findall(rb"/\*<(\d+)\*/", source)))
            constant += unswitched
        unviable = unviable_numbers()
        if not unviable:
            break
        print(f"Dropping {len(unviable)} mutants that do not compile", file=sys.stderr)
        dropped |= unviable
    noted.write_text(json.dumps(sorted(dropped)))
    subprocess.run(["cargo", "build", "-q", "-p", "judge"], cwd=COPY, check=True)
    shutil.copy(TARGET / "debug" / "judge", JUDGE)
    return [mutant for mutant in mutants if mutant["number"] in switched], constant
