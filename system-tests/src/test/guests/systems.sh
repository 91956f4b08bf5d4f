# shellcheck shell=bash
# Sourced by a script that wants fresh systems. Each is this machine's Debian under an overlay, with
# namespaces and a systemd of its own. It gets a copy of $work/files, and ends with the script.
set -euo pipefail
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")

# readme START: the README's line that starts so, as root would type it.
readme() {
  sed -n 's/ *#.*//; s/^sudo //p' "$here/../../../../README.md" | grep -m1 "^$1" ||
    { echo "FAILED: the README has no line '$1'" >&2 && echo false; }
}

# overlay LAYERS ROOT: gives ROOT a Debian that has no OpenCL driver but PoCL, and no archive.
overlay() {
  local directory
  for directory in etc usr var; do
    mkdir -p "$1/upper/$directory" "$1/work/$directory" "$2/$directory"
    mount -t overlay overlay "$2/$directory" \
      -o "lowerdir=/$directory,upperdir=$1/upper/$directory,workdir=$1/work/$directory"
  done
  rm -rf "$2"/etc/apt/sources.list.d/* "$2"/var/lib/apt/lists/* "$2/var/lib/man-db/auto-update"
  : >"$2/etc/apt/sources.list"
  find "$2/etc/OpenCL/vendors" -type f ! -name pocl.icd -delete
}

# The script calls itself so, in a new mount namespace: boot LAYERS FILES.
if [[ ${1-} == boot ]]; then
  mount -t tmpfs layers "$2"
  overlay "$2/container" "$2/debian"
  overlay "$2/host" /
  mkdir -p /var/lib/lxc/box/rootfs
  mount --rbind "$2/debian" /var/lib/lxc/box/rootfs
  mount -t tmpfs run /run
  (cd "$3" && eval "$(readme 'apt install.*clpool_')" </dev/null)
  exec "$here/systemd-host" "$3" 'echo booted; cat >/dev/null'
fi

work=$(mktemp -d)
mkdir "$work/files"
declare -A init
finish() {
  local status=$? name
  for name in "${!init[@]}"; do
    ((status == 0)) || on "$name" 'tail -n 15 /run/log' >&2 || true
    kill -KILL "${init[$name]}"
  done
  wait
  rm -rf "$work"
}
trap finish EXIT

# boot NAME. It has the packages installed, and a second Debian without them in /var/lib/lxc/box/rootfs.
boot() {
  local input
  mkdir "$work/$1"
  # Should this script be killed, the system ends when its input does.
  # shellcheck disable=SC2034 # The variable only holds the pipe open.
  exec {input}> >(exec unshare -m "$0" boot "$work/$1" "$work/files" >"$work/$1.log" 2>&1)
  until grep -qsx booted "$work/$1.log"; do
    kill -0 $! || { cat "$work/$1.log" >&2 && false; }
    sleep 0.2
  done
  init[$1]=$(pgrep -x systemd -P "$(pgrep -x unshare -P $!)")
  on "$1" "hostname $1; mount -t tmpfs -o mode=700 home /root"
}

# on NAME SCRIPT
on() {
  echo "--- $1, at ${SECONDS}s: $2" | sed -E 's/clpool1\.\S+/INVITATION/' >&2
  nsenter -a -t "${init[$1]}" env -i PATH=/usr/sbin:/usr/bin HOME=/root timeout 600 \
    bash -eo pipefail -c "cd /run/test; $2" </dev/null 2>&1 | cat
}

# expect TEXT...: shows its input, which must hold each text.
expect() {
  local output text
  output=$(cat)
  echo "$output"
  for text; do [[ $output == *"$text"* ]] || { echo "FAILED: no '$text'" >&2 && return 1; }; done
}
