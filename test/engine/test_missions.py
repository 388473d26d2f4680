"""Random missions, in which nothing may mislead and no sensor may hurt."""

import pytest
from missions import generate, judge


@pytest.mark.parametrize("seed", range(12))
def test_nothing_misleads_and_no_sensor_hurts(seed):
    mission = generate(seed)
    assert judge(mission)[1] == [], mission.words
