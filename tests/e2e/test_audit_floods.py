"""Whose calls the audit trail keeps under a flood, and what its gaps say, on the real probe."""

import re
import sys
from collections import Counter
from pathlib import Path

import pytest

from audit_prelude import PRELUDE
from harness import intrusion
from harness.agent import Agent
from harness.trail import calls_in_gaps, only

pytestmark = pytest.mark.live


@pytest.mark.parametrize("flood", intrusion.FLOODS)
def test_no_flood_hides_a_script_or_any_of_its_own_calls(trail, here, flood):
    outcome = intrusion.run(here, flood, *trail.options)
    assert trail.verify().returncode == 0
    records = trail.records()
    script = outcome.script_records(records)
    assert Counter(record.get("syscall") for record in script) == intrusion.true_calls(here)

    recorded = only(records, "chmod", "pid")
    assert len(recorded) + calls_in_gaps(records) == sum(outcome.flooded_calls.values())
    assert (calls_in_gaps(records) > 0) == (flood != "writes")
    if flood == "protected":
        for pid, calls in outcome.flooded_calls.items():
            its_own = [record for record in records if record.get("pid") == pid]
            assert recorded.count((pid,)) + calls_in_gaps(its_own) == calls


def test_honest_bursts_are_recorded_whole(audit):
    code = """
        def burst():
            for _ in range(15):
                flood(1000)
                time.sleep(0.01)
        for _ in range(3): os.waitpid(spawn(burst), 0)
    """
    records = audit(code, "--set-point", "200m")
    assert (len(only(records, "chmod")), calls_in_gaps(records)) == (45_000, 0)


def test_a_flooder_leaves_its_sibling_room_for_a_burst(audit):
    code = """
        def flood_until_told():
            while not os.path.exists("stop"):
                flood(1000)
        def parent():
            flooder = spawn(flood_until_told)
            time.sleep(2)
            os.waitpid(spawn(lambda: [os.close(os.open("f", os.O_CREAT)) for _ in range(9000)]), 0)
            os.mkdir("stop")
            os.waitpid(flooder, 0)
        os.waitpid(spawn(parent), 0)
    """
    records = audit(code, "--set-point", "200m")
    assert len(only(records, "openat")) == 9000
    assert calls_in_gaps(records) > 0


def test_a_gap_is_said_aloud(trail):
    flood = ["bash", "-c", "for i in {1..1000}; do : >/dev/null; done"]
    with Agent(flood, *trail.options, env={"SPILLWAY_AUDIT_CALLS_PER_SECOND": "1"}) as agent:
        withheld = agent.finish().raw["audit"]["withheld"]
        assert re.search(r"gap of \d+ calls by bash .*raise audit.calls_per_second", agent.stderr)
        assert f"{withheld:,} in gaps" in agent.stderr


def test_threads_share_an_allowance_and_a_gap_says_who_and_when(audit):
    records = audit(
        """
        threads = [threading.Thread(target=flood, args=(20_000,)) for _ in range(4)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        """,
        settings="audit: {calls_per_second: 10}",
    )
    gaps = [record for record in records if record["type"] == "gap"]
    assert len(only(records, "chmod")) + calls_in_gaps(gaps) == 80_000
    assert len(only(records, "chmod")) < 2000
    for gap in gaps:
        assert (gap["pid"], gap["program"]) == (records[0]["pid"], records[0]["program"])
        assert (gap["cause"], gap["descendants"]) == ("allowance", False)
        assert records[0]["time"] <= gap["first"] <= gap["last"]


def test_a_spawner_pays_for_its_flooders_and_its_other_children_are_heard(audit):
    records = audit("""
        def quiet(name):
            for _ in range(40):
                open(name, "w")
        def elder():
            os.read(reader, 1)
            os.waitpid(spawn(quiet, "grandchild"), 0)
            quiet("elder")
        reader, writer = os.pipe()
        waiting = spawn(elder)
        for turn in range(600):
            os.waitpid(spawn(flood, 1000), 0)
            if turn == 500:
                os.waitpid(spawn(quiet, "newborn"), 0)
                os.write(writer, b"x")
        os.waitpid(waiting, 0)
    """)
    opened = Counter(Path(path).name for (path,) in only(records, "openat", "path"))
    assert opened == {"elder": 40, "grandchild": 40, "newborn": 40}
    recorded = len(only(records, "chmod"))
    assert recorded + calls_in_gaps(records) == 600_000
    assert recorded < 250_000, "an allowance each would have covered them all"


def test_very_many_flooders_gaps_are_put_down_to_their_sponsor(audit):
    code = """
        reader, writer = os.pipe()
        def when_told():
            os.read(reader, 1)
            flood(100)
        children = [spawn(when_told) for _ in range(1500)]
        os.write(writer, b"x" * len(children))
        for child in children: os.waitpid(child, 0)
    """
    records = audit(code, settings="audit: {calls_per_second: 1}")
    assert len(only(records, "chmod")) + calls_in_gaps(records) == 150_000
    sponsors = {record["pid"] for record in records if record.get("descendants")}
    assert sponsors == {records[0]["pid"]}


def test_a_flooder_that_calms_down_is_heard_again_whatever_its_siblings_do(audit):
    code = """
        def flood_until_told():
            while not os.path.exists("stop"):
                flood(1000)
        def calm_down():
            flood(20_000)
            for turn in range(140):
                time.sleep(0.05)
                open("calm" if turn >= 120 else "calming", "w")
        flooder = spawn(flood_until_told)
        os.waitpid(spawn(calm_down), 0)
        os.mkdir("stop")
        os.waitpid(flooder, 0)
    """
    records = audit(code, settings="audit: {calls_per_second: 200}")
    opened = Counter(Path(path).name for (path,) in only(records, "openat", "path"))
    assert opened["calming"] < 120
    assert opened["calm"] == 20


def test_the_allowance_gives_way_when_the_trail_alone_exceeds_the_set_point(trail, here):
    steady = f"""{PRELUDE}
os.chdir("{here}")
def work():
    for _ in range(600):
        flood(50)
        time.sleep(0.1)
for child in [spawn(work) for _ in range(100)]: os.waitpid(child, 0)"""
    name = "spillway_audit_allowance_calls_per_second"
    with Agent([sys.executable, "-c", steady], *trail.options, "--set-point", "5m") as agent:
        agent.scrape_when(lambda metrics: metrics.total(name) < 500, "a lower allowance")
        agent.scrape_when(
            lambda metrics: metrics.total("spillway_audit_calls_total", outcome="withheld"), "gaps"
        )
