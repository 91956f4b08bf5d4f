# shellcheck shell=bash
# Sourced by every script: strict mode, the root of the checkout as working directory, helpers.
set -euo pipefail
script=${0##*/}
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.."

say() { echo "$script: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# sources PATH FIND-TEST...: the project's own files at or under PATH.
sources() {
  local path=$1
  shift
  find "$path" \( -name target -o -name .git \) -prune -o -type f \( "$@" \) -print | sort
}

# Without colour codes, which Debian's Maven writes even in batch mode.
maven() { MAVEN_OPTS="-Djansi.noreset=true ${MAVEN_OPTS-}" mvn -B "$@"; }

# have_packages GROUP...: sees to the packages that config/packages.txt lists in these groups.
have_packages() {
  local -a wanted missing=() become=()
  local package
  mapfile -t wanted < <(awk -v groups=" $* " \
    '!/^#/ && index(groups, " " $1 " ") { print $2 }' config/packages.txt)

  if ! grep -qsx 'ID=debian' /etc/os-release; then
    say "this is not Debian, so nothing is installed. These Debian packages, or their like, are needed:"
    echo "  ${wanted[*]}" >&2
    return
  fi
  for package in "${wanted[@]}"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      die "packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
    become=(sudo)
  fi
  say "installing with ${become[*]:+sudo }apt-get: ${missing[*]}"
  "${become[@]}" apt-get update -qq >&2
  "${become[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}
