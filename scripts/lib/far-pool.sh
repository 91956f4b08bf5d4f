# shellcheck shell=bash
# A broker and one PoCL node, which guests reach through relays that delay each direction.

scratch=$(mktemp -d)
servers=()
trap 'kill "${servers[@]}" 2>/dev/null; wait; rm -rf "$scratch"' EXIT

# await COMMAND...: retries until it succeeds, while all servers live.
await() {
  local deadline=$((SECONDS + 120)) server
  until "$@" 2>/dev/null; do
    for server in "${servers[@]}"; do
      kill -0 "$server" 2>/dev/null || die "a server ended: $(cat "$scratch/log")"
    done
    ((SECONDS < deadline)) || die "the pool did not start: $(cat "$scratch/log")"
    sleep 0.2
  done
}

has_device() { [[ $(bin/clpool devices --json | jq length) == 1 ]]; }

on_pocl() { OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd POCL_DEVICES=pthread exec "$@"; }

# logged_port WORDS: the port on which the log says that a server listens.
logged_port() { sed -n "s/.*$1 on 127\.0\.0\.1:\([0-9]*\).*/\1/p" "$scratch/log"; }

# start_far_pool ONE-WAY-MICROSECONDS AGENT-OPTION...: and exports a guest's settings.
start_far_pool() {
  local broker_port agent_port
  "${CC:-cc}" -O2 -std=c11 -D_GNU_SOURCE -pthread -Wall -Wextra -o "$scratch/delay-relay" \
    benchmarks/src/main/c/delay_relay.c
  mkfifo "$scratch/to-relay" "$scratch/from-relay"
  "$scratch/delay-relay" "$1" 2 <"$scratch/to-relay" >"$scratch/from-relay" &
  servers+=($!)
  exec {to_relay}>"$scratch/to-relay" {from_relay}<"$scratch/from-relay"
  read -r -u "$from_relay" broker_port
  read -r -u "$from_relay" agent_port

  unset CLPOOL_TOKEN
  export CLPOOL_BROKER=unix:$scratch/broker.sock CLPOOL_TOKEN_FILE=$scratch/broker/client.token
  CLPOOL_LOG=info bin/clpool broker --listen 127.0.0.1:0 --socket-dir "$scratch" \
    --state-dir "$scratch/broker" 2>>"$scratch/log" &
  servers+=($!)
  await test -S "$scratch/broker.sock" -a -f "$scratch/broker/agent.token"
  CLPOOL_LOG=info on_pocl bin/clpool agent --name far --listen 127.0.0.1:0 \
    --advertise "127.0.0.1:$agent_port" --token-file "$scratch/broker/agent.token" \
    --state-dir "$scratch/agent" --cache-dir "$PWD/benchmarks/target/agent-cache" "${@:2}" \
    2>>"$scratch/log" &
  servers+=($!)
  await has_device
  logged_port 'broker listening' >&"$to_relay"
  logged_port 'node far listens' >&"$to_relay"
  CLPOOL_BROKER=127.0.0.1:$broker_port
}

# Prints the round trips since the last call.
round_trips() {
  local count
  echo >&"$to_relay"
  read -r -u "$from_relay" count
  echo "$count"
}
