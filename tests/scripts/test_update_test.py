"""A short run of the check of updates under faults."""

from checks.update_test import FAULTS, survive_faults
from systems import linux_only


@linux_only
def test_days_are_counted_once_under_faults(tmp_path):
    tally = survive_faults(tmp_path, days=2, seed=5)
    assert tally["days"] == 2 and any(tally[fault] for fault in FAULTS)
