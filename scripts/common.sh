# shellcheck shell=bash
# Shared by the set-up scripts: paths, progress lines and Debian's archive.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${SPILLWAY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/spillway}
export root cache

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# The Debian mirror that this machine's apt already uses.
debian_mirror() {
  # shellcheck disable=SC2016 # apt expands these, not the shell
  apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
    awk '$1 == "bookworm" || $1 == "stable" || $1 == "oldstable" { print $2; exit }'
}

# Runs apt-get or apt-cache on Debian 13's sources and Debian 12's backports.
# The lists live in the cache, so the machine's own apt settings stay as they are.
private_apt() {
  local tool=$1 dir=$cache/apt
  shift
  local options=(-o "Dir::Etc::sourcelist=$dir/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State::lists=$dir/lists" -o "Dir::Cache=$dir/cache" -o "APT::Sandbox::User=$(id -un)")
  if [ -z "$(find "$dir/updated" -mmin -720 2>/dev/null)" ]; then
    local mirror key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
    mirror=$(debian_mirror)
    [ -n "$mirror" ] || die "apt has no Debian 12 source here; see docs/building.md for other systems"
    mkdir -p "$dir/lists/partial" "$dir/cache/archives/partial"
    printf '%s\n' "deb-src $key $mirror trixie main" "deb $key $mirror bookworm main" \
      "deb $key $mirror bookworm-backports main" >"$dir/sources.list"
    apt-get "${options[@]}" -qq update >&2
    touch "$dir/updated"
  fi
  "$tool" "${options[@]}" "$@"
}

# Unpacks a Debian package into a directory without installing it.
unpack_package() {
  local package=$1 into=$2 scratch
  scratch=$(mktemp -d)
  (cd "$scratch" && private_apt apt-get -qq download "$package" >&2)
  mkdir -p "$into"
  dpkg-deb -x "$scratch"/*.deb "$into"
  rm -r "$scratch"
}
