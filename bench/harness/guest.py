"""Boots an emulated machine without a network, for tests that need a whole host of their own."""

import io
import lzma
import re
import shutil
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

KERNELS = ("6.1", "6.12")
QEMU = "qemu-system-x86_64"
SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"

# pivot_root refuses to leave the initial mount, so the root becomes a second mount of that tmpfs.
INIT = """#!/guest/busybox sh
set -e
export PATH=/usr/sbin:/usr/bin:/guest/bin
/guest/busybox mkdir -p /guest/bin /guest/root /proc /sys /dev /run /tmp /out
/guest/busybox --install -s /guest/bin
chmod 755 /
chmod 1777 /tmp /out
mount --bind / /guest/root
cd /guest/root
mount -o move . /
exec /guest/busybox chroot . {init}
"""

PLAIN_INIT = """#!/guest/busybox sh
set -e
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mkdir -p /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
hostname guest
ip link set lo up
/guest/run
"""

# The results leave through the second serial port, which stty drains before the power goes.
RUN = """#!/guest/busybox sh
export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/guest/bin HOME=/root
cd /tmp
/guest/busybox sh /guest/script </dev/null >/dev/console 2>&1
echo $? >/out/.status
exec 3<>/dev/ttyS1
stty raw -echo clocal 115200 <&3
tar -C /out -c . | gzip -1 >&3
stty raw <&3
exec 3>&-
/guest/busybox poweroff -f
"""

UNIT = """[Service]
Type=exec
ExecStart=/guest/run
"""


class GuestError(RuntimeError):
    pass


@dataclass(frozen=True)
class GuestResult:
    status: int
    console: str
    files: dict[str, str]


def why_no_guest() -> str | None:
    missing = [tool for tool in (QEMU, "busybox", "cpio") if not shutil.which(tool)]
    return f"{', '.join(missing)} not found (scripts/install-packages.sh test)" if missing else None


def kernel_directory(kernel: str) -> Path:
    """Debian's unpacked package for a series of kernels, with its modules."""
    return _fetch("fetch-guest-kernel.sh", kernel)


class Root:
    """A directory that becomes a guest's root, with a merged /usr as on Debian 12."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        for name in ("bin", "sbin", "lib", "lib64"):
            (directory / "usr" / name).mkdir(parents=True, exist_ok=True)
            if not (directory / name).exists():
                (directory / name).symlink_to(f"usr/{name}")
        if not (shell := directory / "bin/sh").is_symlink():
            shell.symlink_to("../../guest/busybox")

    def __fspath__(self) -> str:
        return str(self.directory)

    def add_program(self, path: Path | str, at: str | None = None) -> None:
        """Copies a binary, by default into /usr/bin, and the shared libraries that it needs."""
        shutil.copy(path, self._place(at or f"/usr/bin/{Path(path).name}"))
        listing = subprocess.run(["ldd", path], capture_output=True, text=True, check=False)
        for library in re.findall(r"(/\S+) \(0x", listing.stdout):
            if not (copy := self._place(library)).exists():
                shutil.copy(library, copy)

    def add_file(self, at: str, text: str, mode: int = 0o644) -> None:
        file = self._place(at)
        file.write_text(text)
        file.chmod(mode)

    def add_module(self, kernel: str, name: str) -> None:
        """Puts one of a kernel's modules, unpacked, at /modules/NAME.ko."""
        (module,) = kernel_directory(kernel).rglob(f"{name}.ko*")
        content = module.read_bytes()
        packed = module.suffix == ".xz"
        self._place(f"/modules/{name}.ko").write_bytes(
            lzma.decompress(content) if packed else content
        )

    def add_package(self, name: str) -> None:
        """Unpacks a Debian package, without its dependencies or its documentation."""
        source = _fetch("fetch-guest-package.sh", name)
        unwanted = [f"--exclude=./usr/share/{folder}" for folder in ("doc", "man", "locale")]
        archive = subprocess.check_output(["tar", "-c", *unwanted, "."], cwd=source)
        unpack = ["tar", "-x", "--keep-directory-symlink"]
        subprocess.run(unpack, input=archive, cwd=self.directory, check=True)

    def _place(self, at: str) -> Path:
        path = self.directory / at.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():  # it may be absolute, and lead out of the root
            path.unlink()
        return path


def boot(
    root_directory: Path | Root,
    script: str,
    kernel: str = "6.12",
    init: str | None = None,
    timeout: float = 900,
    memory_mib: int = 2048,
) -> GuestResult:
    """Runs a script as root in a guest, and returns the files that it left in /out.

    The shell is busybox's, which prefers its own commands: name any namesake by its path. With
    `init`, the path of systemd in the root, that sets the guest up and runs the script as a
    service. The root must fit in half of the memory.
    """
    (image,) = kernel_directory(kernel).glob("boot/vmlinuz-*")
    with tempfile.TemporaryDirectory(prefix="spillway-guest-") as name:
        scratch = Path(name)
        _write_overlay(scratch / "overlay", script, init)
        _archive([Path(root_directory), scratch / "overlay"], scratch / "initramfs")
        arguments = "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable no_timer_check"
        arguments += " cryptomgr.notests init_on_alloc=0 systemd.wants=guest-script.service"
        command = [QEMU, "-accel", "tcg", "-nic", "none", "-nodefaults", "-no-reboot"]
        command += ["-display", "none", "-m", str(memory_mib), "-append", arguments]
        # QEMU 7.2 corrupts the flags after cmpxchg16b, which now and then crashes Linux 6.12.
        command += ["-cpu", "qemu64,-cx16"]
        command += ["-kernel", str(image), "-initrd", "initramfs"]
        command += ["-serial", "file:console", "-serial", "file:results"]
        try:
            subprocess.run(
                command, cwd=scratch, stdin=subprocess.DEVNULL, timeout=timeout, check=True
            )
            files = _unpack((scratch / "results").read_bytes())
        except (subprocess.SubprocessError, tarfile.TarError, EOFError) as error:
            raise GuestError(f"the guest gave no results: {error}\n{_console(scratch)}") from None
        return GuestResult(int(files.pop(".status")), _console(scratch), files)


def _fetch(script: str, argument: str) -> Path:
    return Path(subprocess.check_output([SCRIPTS / script, argument], text=True).strip())


def _write_overlay(directory: Path, script: str, init: str | None) -> None:
    files = {
        "init": INIT.format(init=init or "/guest/init"),
        "guest/init": PLAIN_INIT,
        "guest/run": RUN,
        "guest/script": script,
        "etc/systemd/system/guest-script.service": UNIT,
    }
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
        (directory / name).chmod(0o644 if text is UNIT else 0o755)
    shutil.copy(shutil.which("busybox") or "busybox", directory / "guest/busybox")


def _archive(directories: list[Path], initramfs: Path) -> None:
    """The kernel unpacks concatenated archives in order. Emulated decompression is slow."""
    with initramfs.open("wb") as output:
        for directory in directories:
            names = subprocess.check_output(["find", ".", "-print0"], cwd=directory)
            cpio = ["cpio", "--quiet", "--create", "--null", "--format=newc", "--owner=0:0"]
            subprocess.run(cpio, input=names, stdout=output, cwd=directory, check=True)


def _unpack(results: bytes) -> dict[str, str]:
    with tarfile.open(fileobj=io.BytesIO(results), mode="r:gz") as archive:
        return {
            member.name.removeprefix("./"): file.read().decode(errors="replace")
            for member in archive
            if member.isfile() and (file := archive.extractfile(member))
        }


def _console(scratch: Path) -> str:
    console = scratch / "console"
    return console.read_text(errors="replace") if console.exists() else ""
