#!/usr/bin/env bash
# Fetches, patches and builds Falco libs, and prints the prefix that holds them.
# The result is cached outside the checkout, under a key of this script and the patches.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

version=0.20.0
sha256=4ae6ddb42a1012bacd88c63abdaa7bd27ca0143c4721338a22c45597e63bc99d
tarball=$cache/falcosecurity-libs_$version.orig.tar.gz

# The probe's programs for the syscalls in filter/syscalls.cpp. Leaving out the
# others shortens the build and the agent's start-up.
programs=(accept accept4 bind chdir clone clone3 close connect copy_file_range creat dup dup2 dup3
  eventfd eventfd2 execve execveat fchdir fcntl fork generic io_uring_enter io_uring_setup
  memfd_create open open_by_handle_at openat openat2 pipe pipe2 prctl pread64 preadv pwrite64
  pwritev read readv recv recvfrom recvmmsg recvmsg send sendfile sendmmsg sendmsg sendto
  socket socketpair splice vfork write writev)

key=$(cat "$0" "$root"/cmake/patches/*.patch | sha256sum | cut -c1-16)
prefix=$cache/libs-$key
work=$cache/libs-work

fetch() {
  if [ ! -f "$tarball" ]; then
    say "Fetching Falco libs $version"
    (cd "$cache" && private_apt apt-get -qq source --download-only falcosecurity-libs)
  fi
  echo "$sha256  $tarball" | sha256sum --check --quiet ||
    die "$tarball is not Falco libs $version; delete it and try again"
}

unused_programs() {
  find "$work/src/driver/modern_bpf/programs/tail_called" -name '*.bpf.c' -printf '%f\n' |
    sed 's/\.bpf\.c$//' | grep -vxF "$(printf '%s\n' "${programs[@]}")" | paste -sd'|'
}

build() {
  rm -rf "$work" "$prefix"
  mkdir -p "$work/src" "$prefix/include" "$prefix/lib"
  tar -xf "$tarball" -C "$work/src" --strip-components=1
  for patch in "$root"/cmake/patches/*.patch; do
    say "Applying $(basename "$patch")"
    patch --quiet -p1 -d "$work/src" <"$patch"
  done

  # Debian 12's own libbpf is too old for the probe.
  unpack_package libbpf-dev/bookworm-backports "$work/libbpf"
  cp -r "$work/libbpf/usr/include/bpf" "$prefix/include"
  cp "$work"/libbpf/usr/lib/*/libbpf.a "$prefix/lib"

  say "Building Falco libs (once; about five minutes on two cores)"
  local flags='-O2 -g0 -DNDEBUG -fno-strict-aliasing -w'
  cmake -S "$work/src" -B "$work/build" -G Ninja -Wno-dev --log-level=WARNING \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_INSTALL_MESSAGE=NEVER \
    -DCMAKE_C_COMPILER=clang-16 -DCMAKE_CXX_COMPILER=clang++-16 \
    -DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -DCMAKE_BUILD_TYPE=Lean -DCMAKE_C_FLAGS_LEAN="$flags" -DCMAKE_CXX_FLAGS_LEAN="$flags" \
    -DFALCOSECURITY_LIBS_VERSION=$version -DDRIVER_VERSION=$version -DENABLE_PIC=ON \
    -DUSE_BUNDLED_DEPS=OFF -DBUILD_LIBSCAP_MODERN_BPF=ON -DBUILD_DRIVER=OFF \
    -DENABLE_DKMS=OFF -DBUILD_LIBSCAP_GVISOR=OFF -DCREATE_TEST_TARGETS=OFF \
    -DBUILD_LIBSINSP_EXAMPLES=OFF -DBUILD_LIBSCAP_EXAMPLES=OFF \
    -DVALIJSON_INCLUDE=/usr/include/valijson \
    -DLIBBPF_INCLUDE="$work/libbpf/usr/include" -DLIBBPF_LIB="$prefix/lib/libbpf.a" \
    -DMODERN_CLANG_EXE="$(command -v clang-16)" -DMODERN_BPFTOOL_EXE=/usr/sbin/bpftool \
    -DMODERN_BPF_EXCLUDE_PROGS="^($(unused_programs))\$"
  cmake --build "$work/build" --parallel "$(nproc)"
  cmake --install "$work/build"
  find "$work/build" -name '*.a' -exec cp -t "$prefix/lib" {} +
  cp "$work/src/userspace/libpman/include/libpman.h" "$prefix/include"
  cp "$work/src/driver/modern_bpf/definitions/x86_64/vmlinux.h" "$prefix/include"
  touch "$prefix/done"
  rm -rf "$work"
}

mkdir -p "$cache"
exec 9>"$cache/libs.lock"
flock 9
if [ ! -f "$prefix/done" ]; then
  fetch >&2
  build >&2
fi
echo "$prefix"
