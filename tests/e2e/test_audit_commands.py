"""`spillway audit`, on the trails of real agents."""

import json
import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import grpc
import pytest

from harness.agent import Agent
from harness.paths import SPILLWAY
from harness.process import PATIENCE_SECONDS, wait_until
from harness.trail import Trail
from test_grpc import Reflected, address_of, certify, spillway

live = pytest.mark.live


class Host:
    """A trail, the agents that write it, and a challenger's memory of it."""

    def __init__(self, folder):
        self.trail = Trail(folder)
        self.address = f"unix:{folder}/api.sock"
        self.heads = folder / "heads"
        self.checking = ["--public-key", f"{self.trail.key}.pub", "--head", self.heads]

    def agent(self, *options):
        return Agent(["cat"], *self.trail.options, "--grpc", self.address, *options)

    def challenge(self, *options):
        return spillway("audit", "challenge", "--connect", self.address, *self.checking, *options)

    def verify(self):
        return spillway("audit", "verify", self.trail.directory, *self.checking)

    def run_and_challenge(self):
        with self.agent() as agent:
            address_of(agent)
            result = self.challenge()
            agent.finish()
        return result

    def files(self):
        return sorted(self.trail.directory.glob("*.trail"))

    def remembered(self):
        return [json.loads(line) for line in self.heads.read_text().splitlines()]


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def record(trail, *command):
    with Agent(command, *trail.options) as agent:
        agent.finish()
        return json.loads((agent.directory / "summary.json").read_text())["audit"]


def test_keygen_sets_modes_and_never_overwrites(tmp_path):
    key, public = tmp_path / "k", tmp_path / "k.pub"
    subprocess.run([SPILLWAY, "audit", "keygen", key], umask=0, check=True)
    assert [stat.S_IMODE(file.stat().st_mode) for file in (key, public)] == [0o600, 0o644]

    before = key.read_bytes(), public.read_bytes()
    assert spillway("audit", "keygen", key)[0] == 1
    assert (key.read_bytes(), public.read_bytes()) == before
    key.unlink()
    assert spillway("audit", "keygen", key)[0] == 1
    assert (key.exists(), public.read_bytes()) == (False, before[1])


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["run", "--audit", "trail", "--", "true"], "spillway audit keygen"),
        (["run", "--audit-key", "k", "--", "true"], "spillway audit keygen"),
        (["audit"], "keygen, show, verify or challenge"),
        (["audit", "verify", "trail"], "--public-key"),
        (["audit", "verify", "trail", "--public-key", "k.pub", "--head", ""], "--head"),
        (["audit", "challenge", "--public-key", "k.pub"], "--head"),
    ],
)
def test_wrong_usage_names_what_is_missing(words, remedy):
    status, _, error = spillway(*words)
    assert status == 2
    assert remedy in error


def test_a_directory_without_a_trail_is_not_an_intact_one(host, tmp_path):
    for directory in (tmp_path, tmp_path / "missing"):
        for words in (["show"], ["verify", *host.checking[:2]]):
            status, output, error = spillway("audit", *words, directory)
            assert (status, output) == (1, "")
            assert str(directory) in error


@live
def test_show_and_verify_agree_with_the_summary(host, tmp_path):
    name = bytes(tmp_path) + b"/\xff\x1b[2J\xe2\x80\xae"
    counts = record(host.trail, "rm", "-f", os.fsdecode(name))
    records = host.trail.records()
    assert (records[0]["previous_stop"], records[-1]["type"]) == ("none", "stop")
    assert len(host.trail.records("call")) == counts["recorded"]
    (removal,) = (entry for entry in records if entry.get("syscall") == "unlinkat")
    assert (removal["error"], bytes.fromhex(removal["path_hex"])) == ("ENOENT", name)
    assert spillway("audit", "show", host.trail.directory)[1].replace("\n", "").isprintable()

    verified = host.trail.verify()
    assert (verified.returncode, verified.stderr) == (0, "")
    rows = dict(line.split(maxsplit=1) for line in verified.stdout.splitlines())
    assert (rows["trail"], rows["records"]) == ("intact", str(len(records)))
    assert rows["blocks"] == f"{counts['blocks']} in 1 file"
    assert "--head" in rows["heads"]


@live
def test_show_is_quiet_on_a_closed_pipe_but_not_on_a_full_disk(host):
    record(host.trail, "sh", "-c", "for i in $(seq 500); do : > /dev/null; done")

    def show_into(output):
        command = [SPILLWAY, "audit", "show", host.trail.directory]
        shown = subprocess.run(
            command, stdout=output, stderr=subprocess.PIPE, timeout=PATIENCE_SECONDS, check=False
        )
        return shown.returncode, shown.stderr

    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe, Path("/dev/full").open("wb") as full:
        assert show_into(pipe) == (0, b"")
        assert show_into(full)[0] == 1


@live
def test_wrong_keys_and_missing_heads_fail(host, tmp_path):
    spillway("audit", "keygen", tmp_path / "other")
    with host.agent() as agent:
        address_of(agent)
        for key, cause in [(tmp_path / "other.pub", "key"), (host.trail.key, "private key")]:
            challenge = ["challenge", "--connect", host.address, "--head", host.heads]
            for words in (["verify", host.trail.directory], challenge):
                status, _, error = spillway("audit", *words, "--public-key", key)
                assert status == 1
                assert cause in error
        agent.finish()
    assert not host.heads.exists()
    status, _, error = host.verify()
    assert status == 1
    assert "no head" in error


@live
def test_a_changed_byte_is_named_and_the_rest_is_still_shown(host):
    record(host.trail, "rm", "-f", "/nonexistent/first")
    record(host.trail, "rm", "-f", "/nonexistent/second")
    block = next(r["block"] for r in host.trail.records() if "first" in r.get("path", ""))
    file = host.files()[0]
    file.write_bytes(file.read_bytes().replace(b"/first", b"/firsT", 1))

    verified = host.trail.verify()
    status, output, error = spillway("audit", "show", host.trail.directory)
    assert (verified.returncode, status) == (1, 1)
    for faults in (verified.stderr, error):
        assert f"block {block} " in faults
    assert "intact" not in verified.stdout
    assert "/second" in output
    assert "/firsT" not in output


@live
def test_an_unclean_stop_is_said_but_is_no_fault(host):
    with host.agent() as agent:
        address_of(agent)
        assert "still being written" in host.trail.verify().stdout
        agent.send_signal(signal.SIGKILL)
        agent.wait()
    verified = host.trail.verify()
    status, _, error = spillway("audit", "show", host.trail.directory)
    assert (verified.returncode, status) == (0, 0)
    assert "unclean" in verified.stdout
    assert "unclean" in error


@live
def test_challenges_keep_every_head_once(host):
    with host.agent() as agent:
        address_of(agent)
        wait_until(lambda: "unchanged" in host.challenge()[1], "a quiet trail")
        first = host.remembered()
        assert "recorded" in spillway("status", "--connect", host.address)[1]
        agent.finish()
    assert host.run_and_challenge()[0] == 0
    *earlier, _ = heads = host.remembered()
    assert earlier == first
    assert len({head["block"] for head in heads}) == len(heads)
    status, output, _ = host.verify()
    assert status == 0
    assert f"{len(heads)} checked" in output


@live
def test_a_challenge_over_mutual_tls(host, tmp_path):
    ca = certify(tmp_path, "ca")
    certificate, key = certify(tmp_path, "server", ca)
    settings = tmp_path / "tls.yaml"
    settings.write_text(f"grpc: {{tls: {{certificate: {certificate}, key: {key}, ca: {ca[0]}}}}}\n")
    certificate, key = certify(tmp_path, "client", ca)
    host.address = "127.0.0.1:0"
    with host.agent("--config", settings) as agent:
        host.address = address_of(agent)
        assert host.challenge("--tls-ca", ca[0])[0] == 1
        assert not host.heads.exists()
        assert (
            host.challenge("--tls-ca", ca[0], "--tls-certificate", certificate, "--tls-key", key)[0]
            == 0
        )
        agent.finish()
    assert host.verify()[0] == 0


@live
def test_the_api_refuses_a_bad_nonce_and_a_challenge_without_a_trail(host):
    def refusal(agent, nonce):
        api = Reflected(agent)
        with api.channel, pytest.raises(grpc.RpcError) as refused:
            api("Challenge", nonce=nonce)
        return refused.value.code()

    with host.agent() as agent:
        assert refusal(agent, b"short") == grpc.StatusCode.INVALID_ARGUMENT
        agent.finish()
    with Agent(["cat"], "--grpc", host.address) as agent:
        assert refusal(agent, bytes(32)) == grpc.StatusCode.FAILED_PRECONDITION
        status, _, error = host.challenge()
        assert status == 1
        assert "--audit" in error
        assert "audit" not in json.loads(spillway("status", "--json", "--connect", host.address)[1])
        agent.finish()


def expect_exposed_across_a_restart(host):
    """The trail looks whole by itself, and only the remembered heads show what is gone."""
    heads = host.heads.read_bytes()
    assert host.trail.verify().returncode == 0
    assert host.verify()[0] == 1
    status, _, error = host.run_and_challenge()
    assert status == 1
    assert "truncated or rolled back" in error
    assert host.heads.read_bytes() == heads
    status, _, error = host.verify()
    assert status == 1
    assert f"block {host.remembered()[-1]['block']} " in error


@live
def test_truncation_is_exposed(host):
    with host.agent() as agent:
        address_of(agent)
        wait_until(lambda: host.trail.records("call"), "a block after the first")
        assert host.challenge()[0] == 0
        agent.finish()
    os.truncate(host.files()[-1], host.remembered()[-1]["offset"])
    expect_exposed_across_a_restart(host)


@live
def test_a_rollback_of_both_trail_and_key_is_exposed(host, tmp_path):
    assert host.run_and_challenge()[0] == 0
    key = host.trail.key.read_bytes()
    backup = shutil.copytree(host.trail.directory, tmp_path / "backup")
    assert host.run_and_challenge()[0] == 0
    shutil.rmtree(host.trail.directory)
    backup.rename(host.trail.directory)
    host.trail.key.write_bytes(key)
    expect_exposed_across_a_restart(host)


@live
def test_a_head_that_was_rotated_away_vouches_for_nothing_until_the_next(host, tmp_path):
    assert host.run_and_challenge()[0] == 0
    config = tmp_path / "small.yaml"
    config.write_text("audit: {max_size: 1MiB}")
    with Agent(
        ["bash", "-c", "for i in {1..15000}; do : >/dev/null; done"],
        *host.trail.options,
        "--config",
        config,
    ) as agent:
        agent.finish()
    assert sum(file.stat().st_size for file in host.files()) <= 1 << 20
    assert host.trail.verify().returncode == 0

    for status, _, error in (host.verify(), host.run_and_challenge()):
        assert status == 1
        assert "rotated away, so nothing rules out a rollback" in error
    assert host.run_and_challenge()[0] == 0
    assert host.verify()[0] == 0
