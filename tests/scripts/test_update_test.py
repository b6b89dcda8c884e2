"""A short run of the check of updates under faults."""

from checks.update_test import SHORT_OF_DISK, survive_faults
from systems import linux_only


@linux_only
def test_days_are_counted_once_under_faults(tmp_path):
    # A kill may come too late, so the seed also gives one attempt too little disk.
    tally = survive_faults(tmp_path, days=2, seed=7)
    assert tally["days"] == 2 and tally[SHORT_OF_DISK]
