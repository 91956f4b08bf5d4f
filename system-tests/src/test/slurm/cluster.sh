# shellcheck shell=bash
# Sets up a pool of two devices and a Slurm cluster of two nodes, inside fresh namespaces.
# Node n1 has three made-up GPUs, and n2 has none. Sourced by ./checks, as process 1.

work=/run/lab
guide=$PWD/docs/slurm.md
broker_state=/var/lib/clpool/broker

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 120))
  until "${@:2}" &>/dev/null; do
    ((SECONDS < deadline)) || die "gave up waiting until $1"
    sleep 0.2
  done
}

# from_guide TEXT: the guide's code block that holds the text.
from_guide() {
  awk -v text="$1" '/^ *```/ { if (inside && index(block, text)) { printf "%s", block; found = 1; exit }
                               inside = !inside; block = ""; next }
                    inside { sub(/^   /, ""); block = block $0 "\n" }
                    END { exit !found }' "$guide"
}

admin() { clpool "$@" --token-file $broker_state/admin.token; }

isolate() {
  local directory
  mount -t tmpfs -o mode=755 run /run
  for directory in etc usr var; do
    mkdir -p /run/layers/$directory/{upper,work}
    mount -t overlay overlay /$directory \
      -o lowerdir=/$directory,upperdir=/run/layers/$directory/upper,workdir=/run/layers/$directory/work
  done
  mkdir -m 1777 $work
  mount -t tmpfs shm /dev/shm
  hostname head
  ip link set lo up
  # Slurm looks names up with AI_ADDRCONFIG, for which 127.0.0.1 does not count.
  ip address add 127.0.0.2/8 dev lo
  # Open MPI wants an interface other than loopback. This one leads nowhere.
  ip link add eth0 up type veth peer name eth1
  ip link set eth1 up
  ip address add 10.77.0.1/24 dev eth0
  printf '127.0.0.1 localhost head n1 n2\n' >$work/hosts
  mount --bind $work/hosts /etc/hosts
  useradd -m -d $work/ann ann
  useradd -m -d $work/bob bob
}

install_programs() {
  dpkg -i "$1"/*.deb >/dev/null
  mpicc -O1 -Wall -Werror -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=120 -Iexamples \
    -o /usr/local/bin/ranks system-tests/src/test/slurm/ranks.c examples/common.c -lOpenCL
  # The checkout and the packages may lie under /tmp, so it is hidden last.
  cp "$guide" $work/guide.md
  guide=$work/guide.md
  cd $work || exit
  mount -t tmpfs tmp /tmp
}

start_broker() {
  setpriv --reuid clpool-broker --regid clpool-broker --groups clpool \
    clpool broker --listen 127.0.0.1:7470 --state-dir $broker_state &>>$work/broker.log &
  echo $! >$work/broker.pid
  await "the broker answers" admin status --broker 127.0.0.1
}

stop_broker() {
  local pid
  pid=$(<$work/broker.pid)
  kill "$pid"
  await "the broker has stopped" test ! -e "/proc/$pid/exe"
}

pool_has_devices() { admin devices --json | jq -e 'length == 2'; }

# PoCL's two drivers give the devices different names.
start_pool() {
  local driver port=7470
  start_broker
  echo CLPOOL_BROKER=head >>/etc/clpool/clpool.conf
  for driver in basic pthread; do
    port=$((port + 1))
    POCL_DEVICES=$driver OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd \
      clpool agent --name $driver --listen 127.0.0.1:$port --state-dir /var/lib/$driver \
      --token-file $broker_state/agent.token &>$work/$driver.log &
  done
  await "both devices are in the pool" pool_has_devices
}

# add_gpu PCI_ADDRESS NVIDIA_MINOR CARD RENDER_NODE
add_gpu() {
  mkdir -p /sys/bus/pci/devices/"$1"/drm/{card"$3",renderD"$4"} /proc/driver/nvidia/gpus/"$1"
  printf 'Device Minor: \t %s\n' "$2" >/proc/driver/nvidia/gpus/"$1"/information
  mknod -m 666 /dev/nvidia"$2" c 1 3
  mknod -m 666 /dev/dri/card"$3" c 1 3
  mknod -m 660 /dev/dri/renderD"$4" c 1 3
  chgrp ann /dev/dri/renderD"$4"
}

# The PCI, minor, card and render orders all differ.
make_up_gpus() {
  mkdir /run/dev
  mount -t tmpfs -o mode=755 dev /run/dev
  cp -a /dev/{null,zero,random,urandom,fd,stdin,stdout,stderr} /run/dev
  mkdir /run/dev/{shm,dri}
  mount --bind /dev/shm /run/dev/shm
  mount --rbind /run/dev /dev
  mount -t tmpfs bus /sys/bus
  mount -t tmpfs drivers /proc/driver
  add_gpu 0000:1a:00.0 2 2 128
  add_gpu 0000:3b:00.0 0 3 130
  add_gpu 0000:b3:00.0 1 1 129
}

# Runs in the node's own mount and host-name namespaces.
run_node() {
  set -e
  hostname "$1"
  mount -t tmpfs -o mode=755 jobs /run/clpool-slurm
  mount -t tmpfs tmp /tmp
  mount -t tmpfs shm /dev/shm
  if [[ $1 == n1 ]]; then
    make_up_gpus
    clpool slurm gres >>/etc/slurm/gres.conf
  fi
  exec slurmd -D -N "$1"
}

nodes_are_idle() { [[ $(sinfo -h -o '%D %T') == '2 idle' ]]; }

start_slurm() {
  local node
  cat >/etc/slurm/slurm.conf <<EOF
ClusterName=lab
SlurmctldHost=head
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=$work/spool-%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmdLogFile=$work/slurmd-%n.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
KillWait=2
Include timeouts.conf
GresTypes=gpu
NodeName=n1 Port=7001 CPUs=8 Gres=gpu:3
NodeName=n2 Port=7002 CPUs=8
PartitionName=all Nodes=ALL Default=YES
EOF
  echo 'PrologEpilogTimeout=30 # Seconds.' >/etc/slurm/timeouts.conf
  from_guide TaskProlog= | sed 's/^Licenses=clpool:.*/Licenses=clpool:2/' >>/etc/slurm/slurm.conf
  from_guide /etc/clpool/slurm.token | sed "s/^sudo //; s| admin.token| $broker_state/admin.token|" |
    bash -e

  install -d -o munge /run/munge
  setpriv --reuid munge --regid munge --clear-groups munged -F &>$work/munged.log &
  await "munged answers" munge -n
  slurmctld -D -c &>$work/slurmctld.log &
  mkdir /run/clpool-slurm
  export -f run_node make_up_gpus add_gpu
  for node in n1 n2; do
    unshare --mount --uts bash -c "run_node $node" &>$work/$node.log &
  done
  await "both nodes are idle" nodes_are_idle
}
