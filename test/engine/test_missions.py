"""Random missions. Any one may go wrong, so the test is on how many do."""

from collections import Counter

import pytest
from missions import generate, judge

# docs/accuracy.md has the measured rates: about 1%, 3% and 1%. At those, 30 missions from any seeds
# stay within these counts in 99 runs of 100.
MOST = {"is overconfident": 2, "is lost": 4, "is hurt": 2}


@pytest.mark.parametrize("first", [0, 30])
def test_few_missions_are_overconfident_lose_heading_or_are_hurt_by_an_aid(first):
    faults = {seed: judge(generate(seed))[1] for seed in range(first, first + 30)}
    kinds = [{fault.partition(" by ")[0] for fault in each} for each in faults.values()]
    counts = Counter(kind for each in kinds for kind in each)
    assert all(counts[kind] <= MOST[kind] for kind in counts), faults
