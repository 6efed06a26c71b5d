"""The short versions. docs/drills.md has the long ones."""

from tests.drills.backup import backup
from tests.drills.failures import VICTIMS, failover, kills
from tests.drills.scaling import autoscale


def test_no_ride_is_lost_or_decided_twice_when_every_part_is_killed(tmp_path):
    figures = kills(tmp_path, number=60, pause_seconds=1, reclaim_seconds=2, deadline_seconds=600)

    assert figures["kills"].keys() == VICTIMS.keys()


def test_nor_over_a_sentinel_failover(tmp_path):
    figures = failover(tmp_path, number=40, reclaim_seconds=2, deadline_seconds=600)

    assert figures["calls that had to be repeated"]


def test_replicas_follow_the_backlog_up_and_down_and_outlast_a_node(tmp_path):
    figures = autoscale(tmp_path, most=2, nodes=2, backlog=150, idle_seconds=1)

    assert figures["replicas on the killed node"]


def test_a_backup_restores_whole(tmp_path):
    assert backup(tmp_path, number=20)["rides"] == 20
