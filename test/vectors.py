"""Digests of the engine's outputs and state. Needs only the standard library.

vectors.py          checks the scenarios against the committed digests
vectors.py --write  stores the digests; one that has changed needs a higher ALGORITHM_VERSION
vectors.py --print  prints the digests as they are stored
vectors.py --fuzz   prints a digest of the extreme run with each seed that follows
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
from quat_attitude.engine import state
from quat_attitude.engine.checkpoint import VELOCITY, Estimate
from quat_attitude.engine.pipeline import ALGORITHM_VERSION
from quat_attitude.engine.smoothing import Recorder
from quat_attitude.journal import recompute
from quat_attitude.journal.writer import pack_result
from quat_attitude.settings import Settings
from quat_attitude.wire import weights
from quat_attitude.wire.config import start
from quat_attitude.wire.outputs import Outputs

DATA = Path(__file__).parent / "data"
COMMITTED = DATA / "digest.json"


def digests_of(values, entries):
    settings = Settings().updated(values)
    pipeline, outputs, states = start(settings), hashlib.sha256(), hashlib.sha256()
    builders, entries = Outputs(settings).builders().values(), list(entries)

    def emit(result):
        outputs.update(pack_result(result))
        for build in builders:
            outputs.update(build(result) or b"")

    # Now and then, a second pipeline also resumes from a checkpoint and tapes a little way.
    stride = max(40, len(entries) // 12)
    for first in range(0, len(entries), stride):
        piece, twin = entries[first : first + stride], start(settings)
        checkpoint, recorder = pipeline.checkpoint(), Recorder(twin, True)
        if first % (2 * stride):  # as from an earlier release
            checkpoint.weights, checkpoint.states[VELOCITY] = 0, Estimate()
        twin.resume(checkpoint)
        recompute.play(twin, settings, piece[:10], recorder.record)
        states.update(b"".join(recorder.take()))
        settings = recompute.play(pipeline, settings, piece, emit)
        status = pipeline.status()
        words = [*pipeline.save(), *state.save(status), *status.signature(), *twin.save()]
        states.update(struct.pack(f"<{len(words)}q", *words))
    return {"outputs": outputs.hexdigest()[:24], "state": states.hexdigest()[:24]}


def compute():
    found = {name: digests_of(*scenarios.generate(name)) for name in scenarios.SCENARIOS}
    model = hashlib.sha256(weights.PATH.read_bytes()).hexdigest()
    return {"algorithm": ALGORITHM_VERSION, "weights": model, "scenarios": found}


def fuzz_digest(seed):
    return " ".join(digests_of(*extremes.generate(seed)).values())


def changed(stored, found):
    """Name the stored scenarios that now give other digests, or are gone; and new weights."""
    return ["the weights"] * (found.get("weights") != stored.get("weights")) + [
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
    parser.add_argument("--fuzz", type=int, nargs="+")
    parser.add_argument("--print", action="store_true")
    args = parser.parse_args()
    if args.print:
        print(json.dumps(compute()))
        return 0
    print(describe_build(), flush=True)
    if args.fuzz:
        print(*map(fuzz_digest, args.fuzz), sep="\n")
        return 0
    found = compute()
    whole = hashlib.sha256(json.dumps(found).encode()).hexdigest()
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
