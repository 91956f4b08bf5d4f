# shellcheck shell=bash
# Sourced after common.sh: a pool of two PoCL nodes, each pinned to one core, until the script ends.
scratch=$(mktemp -d)
servers=()
trap 'kill "${servers[@]}" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT

# Sets cpus to two processors that we may use and that are not threads of one core, if there are such.
choose_cpus() {
  local cpu core first_core
  cpus=()
  while IFS=, read -r cpu core; do
    taskset -c "$cpu" true 2>/dev/null || continue
    if [[ ${#cpus[@]} == 0 ]]; then
      cpus[0]=$cpu first_core=$core
    elif [[ ${#cpus[@]} == 1 || $core != "$first_core" ]]; then
      cpus[1]=$cpu
    fi
  done < <(lscpu --parse=cpu,core | grep -v '^#')
  ((${#cpus[@]} == 2)) || die "needs two processors"
}

# await COMMAND...: retries until it succeeds, while all servers live.
await() {
  local server
  until "$@" 2>/dev/null; do
    for server in "${servers[@]}"; do
      kill -0 "$server" 2>/dev/null || die "a server ended: $(cat "$scratch/log")"
    done
    ((SECONDS < 120)) || die "the pool did not start: $(cat "$scratch/log")"
    sleep 0.2
  done
}

has_both_devices() { [[ $(bin/clpool devices --json | jq length) == 2 ]]; }

# start_two_nodes [AGENT-FLAG...]: also exports the settings that lead clients there, over TCP.
start_two_nodes() {
  local cpu
  choose_cpus
  unset CLPOOL_TOKEN
  export CLPOOL_BROKER=unix:$scratch/broker.sock CLPOOL_TOKEN_FILE=$scratch/broker/client.token
  export CLPOOL_TRANSPORT=tcp
  bin/clpool broker --listen 127.0.0.1:0 --socket-dir "$scratch" --state-dir "$scratch/broker" \
    2>>"$scratch/log" &
  servers+=($!)
  await test -S "$scratch/broker.sock" -a -f "$scratch/broker/agent.token"
  for cpu in "${cpus[@]}"; do
    OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd POCL_DEVICES=pthread POCL_MAX_PTHREAD_COUNT=1 \
      taskset -c "$cpu" bin/clpool agent --name "cpu$cpu" --listen 127.0.0.1:0 "$@" \
      --cache-dir "$PWD/benchmarks/target/cache" \
      --token-file "$scratch/broker/agent.token" --state-dir "$scratch/cpu$cpu" 2>>"$scratch/log" &
    servers+=($!)
  done
  await has_both_devices
}
