# What workers and the drivers that clpool knows need. docs/nodes.md describes the format.

# Programs, libraries and their configuration.
read /usr
read /bin
read /lib*
read /nix/store
read /gnu/store
read /etc/ld.so.*
read /etc/alternatives
read /etc/localtime
read /etc/timezone
read /etc/os-release
read /etc/crypto-policies
read /etc/OpenCL

# Facts about the machine. Of the processes in /proc, a worker sees only itself.
read /proc/self
read /proc/cpuinfo
read /proc/meminfo
read /proc/stat
read /proc/loadavg
read /proc/cgroups
read /proc/devices
read /proc/filesystems
read /proc/modules
read /proc/sys/vm
read /sys/bus
read /sys/class
read /sys/dev
read /sys/devices
read /sys/module
read /sys/fs/cgroup
read /sys/kernel/mm
read /dev/random
read /dev/urandom
device /dev/null
device /dev/zero
# Drivers name their threads there.
device /proc/self/task

# The ICD loaders of ocl-icd and Khronos.
env OCL_ICD_*
env OPENCL_VENDOR_PATH
env LD_LIBRARY_PATH

# clpool's own.
env CLPOOL_LOG
env CLPOOL_PAYLOAD_PATH
env CLPOOL_SLICING
env CLPOOL_WORKER_*

# PoCL.
env POCL_*
env HWLOC_*
cache POCL_CACHE_DIR

# Mesa (rusticl and Clover).
env RUSTICL_*
env CLOVER_*
env MESA_*
env GALLIUM_*
env LP_*
cache MESA_SHADER_CACHE_DIR
read /etc/drirc

# Oclgrind.
env OCLGRIND_*

# Every GPU with a render node. Listing /dev/dri opens none of its other nodes.
device /dev/dri/renderD*
list /dev/dri

# Intel, for GPUs and CPUs.
read /opt/intel
env NEO*
env IGC_*
env ZE_*
env CL_CONFIG_*
env OverrideDefaultFP64Settings
cache NEO_CACHE_DIR
cache cl_cache_dir

# AMD.
read /opt/rocm*
read /opt/amdgpu*
device /dev/kfd
env AMD_*
env GPU_*
env HSA_*
env ROC_*
env ROCR_*
cache AMD_COMGR_CACHE_DIR

# NVIDIA. Its driver listens on a Unix socket; nothing is accepted there.
when /dev/nvidiactl
device /dev/nvidia*
read /proc/driver/nvidia*
env CUDA_*
env __NV_*
cache CUDA_CACHE_PATH
syscall socket
syscall bind
syscall listen
