"""Digests of the engine's outputs and state. Needs only the standard library.

vectors.py          checks the scenarios against the committed digests
vectors.py --write  stores the digests; one that has changed needs a higher ALGORITHM_VERSION
vectors.py --fuzz N prints one digest for the scenarios, then one for each of N extreme runs
"""

import argparse
import hashlib
import json
import struct
import sys
from pathlib import Path

import extremes
import scenarios

from quat_attitude.build import describe_build
from quat_attitude.config import Config
from quat_attitude.journal import recompute, state
from quat_attitude.journal.block import ALGORITHM_VERSION
from quat_attitude.journal.writer import pack_output
from quat_attitude.outputs import Outputs
from quat_attitude.pipeline import Pipeline
from quat_attitude.settings import Settings

DATA = Path(__file__).parent / "data"
COMMITTED = DATA / "digest.json"


def digests_of(values, entries):
    settings = Settings().updated(values)
    pipeline, outputs = Pipeline(Config(settings)), hashlib.sha256()
    builders = Outputs(settings).builders().values()

    def emit(p):
        outputs.update(pack_output(p))
        for build in builders:
            outputs.update(build(p) or b"")

    recompute.play(pipeline, settings, entries, emit)
    words = state.save(pipeline)
    end = hashlib.sha256(struct.pack(f"<{len(words)}q", *words))
    return {"outputs": outputs.hexdigest()[:24], "state": end.hexdigest()[:24]}


def compute():
    found = {name: digests_of(*scenarios.inputs(name)) for name in scenarios.SCENARIOS}
    return {"algorithm": ALGORITHM_VERSION, "scenarios": found}


def fuzz_digest(seed):
    return " ".join(digests_of(*extremes.inputs(seed)).values())


def changed(stored, found):
    """Name the stored scenarios that now give other digests, or are gone."""
    return [
        name for name, old in stored["scenarios"].items() if found["scenarios"].get(name) != old
    ]


def write(found, path):
    stored = json.loads(path.read_text())
    if found["algorithm"] <= stored["algorithm"] and (names := changed(stored, found)):
        sys.exit(f"Not written: {', '.join(names)} changed, so raise ALGORITHM_VERSION first.")
    path.write_text(json.dumps(found, indent=1) + "\n")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--fuzz", type=int)
    args = parser.parse_args()
    print(describe_build(), flush=True)
    found = compute()
    whole = hashlib.sha256(json.dumps(found).encode()).hexdigest()
    if args.fuzz:
        print(whole, *map(fuzz_digest, range(args.fuzz)), sep="\n")
        return 0
    if args.write:
        write(found, COMMITTED)
    stored = json.loads(COMMITTED.read_text())
    if found == stored:
        print(whole, "is the committed digest")
        return 0
    print(whole, "DIFFERS from the committed one:", ", ".join(changed(stored, found)))
    return 1


if __name__ == "__main__":
    sys.exit(main())
