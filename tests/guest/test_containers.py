"""Real containers under Debian's containerd, through its own API and through CRI."""

import hashlib
import io
import json
import shutil
import struct
import tarfile
from pathlib import Path

import pytest

from harness.guest import Root, boot
from harness.metrics import Metrics
from harness.paths import SPILLWAY

IMAGE = "example.test/shop:1.0"
POD = "shop-7d4b9c6f5-x2k8p"
POD_UID = "0a1b2c3d-1111-2222-3333-444455556666"
EARLY, LATE, UNTAGGED, UNSEEN = (digit * 64 for digit in "abcd")

CONTAINERD_CONFIG = f"""
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{IMAGE}"
disable_apparmor = true
containerd.snapshotter = "native"
"""

SCRIPT = f"""
set -e
export CONTAINERD_SNAPSHOTTER=native
await() {{
  for _ in $(seq 240); do "$@" && return; sleep 1; done
  echo "gave up on: $*"; return 1
}}
scrape() {{ wget -qO /out/$1 http://127.0.0.1:9544/metrics && grep -q "$2" /out/$1; }}
# The request is a file and, if given, an id. Prints the id in the response.
cri() {{
  {{ cat /cri/$1; printf %s "$2"; }} >request
  curl -sS --http2-prior-knowledge --unix-socket /run/containerd/containerd.sock -D /out/$1 \\
    -H content-type:application/grpc -H te:trailers --data-binary @request -o response \\
    http://localhost/runtime.v1.RuntimeService/${{1%.*}}
  grep -q 'grpc-status: 0' /out/$1 || {{ cat /out/$1 >&2; return 1; }}
  tail -c 64 response
}}
has_image() {{ ctr -n k8s.io images ls -q | grep -q ^sha256; }}

containerd >/out/containerd.log 2>&1 &
containerd=$!
await test -S /run/containerd/containerd.sock
for namespace in default k8s.io; do ctr -n $namespace images import /image.tar; done
await has_image
ctr run -d --null-io --label nerdctl/name=early {IMAGE} {EARLY}
mkdir -p /bare/bin
cp /guest/busybox /bare/bin
ctr run -d --null-io --rootfs /bare {UNTAGGED} /bin/busybox sleep 9999
sandbox=$(cri RunPodSandbox)
echo $sandbox >/out/sandbox
first=$(cri CreateContainer.first $sandbox)
echo $first >/out/first
cri StartContainer $first >/dev/null

spillway run --host --set-point 500m --config /etc/spillway.yaml --summary /out/summary \\
  2>/out/agent.log &
agent=$!
await scrape running 'container_info.*name="early"'
ctr run -d --null-io --label nerdctl/name=late {IMAGE} {LATE}
second=$(cri CreateContainer.second $sandbox)
echo $second >/out/second
cri StartContainer $second >/dev/null
for name in late first second POD; do await scrape running "container_info.*name=\\"$name\\""; done

kill -STOP $containerd
mkdir /sys/fs/cgroup/default/{UNSEEN}
sh -c 'echo $$ >/sys/fs/cgroup/default/{UNSEEN}/cgroup.procs
  exec /guest/busybox sh -c "while :; do echo; sleep 1; done"' >/dev/null &
await scrape stopped 'container_info.*{UNSEEN[:12]}'
kill $agent
wait $agent
"""


def tar(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as writer:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o755
            writer.addfile(member, io.BytesIO(data))
    return archive.getvalue()


def image_archive():
    """An image of busybox alone, as `docker save` would write it."""
    layer = tar({"busybox": Path(shutil.which("busybox")).read_bytes()})
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Entrypoint": ["/busybox", "sleep", "9999"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [IMAGE], "Layers": ["layer.tar"]}]
    documents = {"config.json": config, "manifest.json": manifest}
    return tar({"layer.tar": layer} | {k: json.dumps(v).encode() for k, v in documents.items()})


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def field(number, *parts):
    """A protobuf field that holds a string or a message."""
    value = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return varint(number << 3 | 2) + varint(len(value)) + value


def labels(number, pairs):
    return b"".join(field(number, field(1, key), field(2, value)) for key, value in pairs.items())


def frame(message):
    return struct.pack(">BI", 0, len(message)) + message


def frame_before_id(message):
    """A gRPC frame whose field 1 comes last, and lacks the 64 digits that the guest appends."""
    return frame(message + field(1, "0" * 64))[:-64]


def cri_requests():
    """What a kubelet would send for a Deployment's pod. The numbers are those of runtime.v1."""
    host_network = field(1, b"\x08\x02")
    identity = {
        "io.kubernetes.pod.name": POD,
        "io.kubernetes.pod.namespace": "retail",
        "io.kubernetes.pod.uid": POD_UID,
    }
    pod = (
        field(1, field(1, POD), field(2, POD_UID), field(3, "retail"))
        + labels(6, identity | {"pod-template-hash": "7d4b9c6f5", "tier": "front"})
        + field(8, field(1, f"/kubepods/pod{POD_UID}"), field(2, host_network))
    )
    requests = {"RunPodSandbox": frame(field(1, pod)), "StartContainer": frame_before_id(b"")}
    for name in ("first", "second"):
        container = (
            field(1, field(1, name))
            + field(2, field(1, IMAGE))
            + labels(9, identity | {"io.kubernetes.container.name": name})
        )
        requests[f"CreateContainer.{name}"] = frame_before_id(field(2, container) + field(3, pod))
    return requests


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    root = Root(tmp_path_factory.mktemp("containers"))
    root.add_package("containerd")
    root.add_package("runc")
    for unused in ("containerd-shim", "containerd-shim-runc-v1"):
        (root.directory / "usr/bin" / unused).unlink(missing_ok=True)
    root.add_program(SPILLWAY)
    root.add_program(shutil.which("curl"))
    root.add_package("libseccomp2")
    root.add_file("/etc/containerd/config.toml", CONTAINERD_CONFIG)
    root.add_file("/etc/spillway.yaml", "metrics: {warmup: 0s}\n")
    root.add_file("/etc/hosts", "127.0.0.1 localhost\n")
    root.add_file("/etc/resolv.conf", "")
    (root.directory / "image.tar").write_bytes(image_archive())
    (root.directory / "cri").mkdir()
    for name, request in cri_requests().items():
        (root.directory / "cri" / name).write_bytes(request)

    result = boot(root, SCRIPT, timeout=1800)
    logs = [result.files.get(name, "")[-3000:] for name in ("containerd.log", "agent.log")]
    assert result.status == 0, "\n".join([*logs, result.console])
    return result


def info(guest, full_id, scrape="running"):
    metrics = Metrics(guest.files[scrape])
    (sample,) = metrics.select("spillway_container_info", container_id=full_id[:12])
    return sample.labels


@pytest.mark.parametrize(("full_id", "name"), [(EARLY, "early"), (LATE, "late")], ids=["a", "b"])
def test_containers_from_before_and_after_the_agent_are_named(guest, full_id, name):
    expected = {"runtime": "containerd", "name": name, "image": "shop:1.0"}
    assert info(guest, full_id).items() >= expected.items()


@pytest.mark.parametrize("name", ["first", "second"])
def test_cri_gives_the_pod_and_its_owner(guest, name):
    expected = {
        "runtime": "containerd",
        "name": name,
        "container": name,
        "image": IMAGE,
        "pod": POD,
        "pod_uid": POD_UID,
        "namespace": "retail",
        "workload": "shop",
    }
    assert info(guest, guest.files[name]).items() >= expected.items()


def test_the_sandbox_belongs_to_its_pod(guest):
    expected = {"name": "POD", "pod": POD, "workload": "shop"}
    assert info(guest, guest.files["sandbox"]).items() >= expected.items()


def test_a_container_without_an_image_has_its_id(guest):
    assert not info(guest, UNTAGGED).get("image")


def test_a_stopped_runtime_stops_neither_metrics_nor_exit(guest):
    assert not info(guest, UNSEEN, "stopped").get("name")
    assert info(guest, EARLY, "stopped")["name"] == "early"
    containers = json.loads(guest.files["summary"])["containers"]
    assert UNSEEN[:12] in {container["container_id"] for container in containers}
