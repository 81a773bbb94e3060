# Shared by the scripts. Source it. Every message goes to standard error.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# After a crash, the backtracer can hold an output pipe open for minutes.
export SWIFT_BACKTRACE=enable=no

say() { echo "$*" >&2; }

fail() {
  say "error: $*"
  exit 1
}

# Installs a Debian package, or says what to install.
install_package() {
  local package=$1 as_root=(env DEBIAN_FRONTEND=noninteractive)
  command -v apt-get >/dev/null || fail "install your system's equivalent of Debian's $package, and try again"
  if [[ $EUID -ne 0 ]]; then
    command -v sudo >/dev/null || fail "run 'apt-get install $package' as root, and try again"
    as_root=(sudo "${as_root[@]}")
  fi
  say "Installing $package, which is missing."
  # A broken source that has nothing to do with this package fails the update, but not the installation.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" apt-get install -y -qq "$package" >&2 || fail "run 'sudo apt-get install $package', and try again"
}

# need COMMAND [PACKAGE]
need() { command -v "$1" >/dev/null || install_package "${2:-$1}"; }

need_swift() { command -v swift >/dev/null || fail "install Swift 6.2 or later, and try again"; }

# It only looks for the file, whose own includes may not be on the path yet.
has_header() {
  local compiler
  compiler=$(dirname "$(readlink -f "$(command -v swift)")")/clang
  [[ -x $compiler ]] || compiler=$(command -v clang || command -v cc)
  printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | "$compiler" -x c -E - >/dev/null 2>&1
}

need_concurrency_kit() {
  need_swift
  if [[ $(uname) != Linux ]] || has_header ck_epoch.h; then return; fi
  if has_header ck/ck_epoch.h; then
    export CPATH=/usr/include/ck${CPATH:+:$CPATH} # Fedora's layout.
  else
    install_package libck-dev
  fi
}

need_nats() {
  [[ $(uname) == Linux ]] || fail "the NATS checks run only on Linux"
  # Debian puts the server in /usr/sbin.
  export PATH=$PATH:/usr/sbin
  has_header nats/nats.h || install_package libnats-dev
  need nats-server
  need setpriv util-linux
}

# Starts a NATS server on the loopback address, which ends with the script, and sets $nats_url. Needs $scratch.
start_nats_server() {
  setpriv --pdeathsig KILL nats-server --addr 127.0.0.1 --port -1 --ports_file_dir "$scratch" --jetstream --store_dir "$scratch" \
    2>"$scratch/server.log" &
  for _ in {1..300}; do
    nats_url=$(grep -so 'nats://[0-9.:]*' "$scratch/nats-server_$!.ports") && return
    sleep 0.1
  done
  fail "nats-server did not start: $(cat "$scratch/server.log")"
}

# Sets $scratch to a folder that goes when the script ends.
make_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}

# Copies the working tree, without build products, into a new folder.
copy_tree() {
  mkdir -p "$1"
  tar -C "$root" --exclude=./.build --exclude=./.git --exclude=./.swiftpm -cf - . | tar -C "$1" -xf -
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    say "$output"
    fail "failed: $*"
  }
}
