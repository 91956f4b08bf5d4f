"""The drivers that the suites can run on, and where each comes from."""
import os
import shutil
import subprocess
import sys
from pathlib import Path

DEBIAN = {
    "pocl": {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"},
    "rusticl": {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/rusticl.icd", "RUSTICL_ENABLE": "llvmpipe"},
}
# Each one's .icd file, and its packages.
CONDA = {
    "pocl7": ("pocl.icd", ["pocl-core=7.1", "pocl-cpu=7.1"]),
    "intel": ("intel-ocl-cpu.icd", ["intel-opencl-rt=2026.2"]),
}
STRICT = "strict"
NAMES = [*DEBIAN, *CONDA, STRICT]


def driver_environment(name, prefix, root):
    """Installs the driver if need be. Gives the variables under which the loader finds only it, and
    those that a program needs besides to run on it directly."""
    if name in DEBIAN:
        return DEBIAN[name], {}
    if name == STRICT:
        return {"OCL_ICD_VENDORS": str(strict_card(root))}, {}
    home, icd = from_conda(name, prefix)
    # A C++ program has loaded the system's by then, which is too old. The agent must cope by itself.
    return {"OCL_ICD_VENDORS": str(icd)}, {"LD_PRELOAD": str(home / "lib/libstdc++.so.6")}


def strict_card(root):
    library = Path("target/programs/libstrict_card.so")
    run(["make", "-s", "-C", root / "system-tests", library])
    library = root / "system-tests" / library
    icd = library.with_suffix(".icd")
    icd.write_text(f"{library}\n")
    return icd


def from_conda(name, prefix):
    file, packages = CONDA[name]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = (prefix or cache / "clpool-conformance" / name).resolve()
    icd = home / "etc/OpenCL/vendors" / file
    if not icd.exists() and not prefix:
        if not shutil.which("micromamba"):
            sys.exit(f"conformance: --driver {name} needs micromamba, or --prefix DIR with {' '.join(packages)}")
        run(["micromamba", "create", "-y", "-p", home, "--override-channels", "-c", "conda-forge", *packages])
    if not icd.exists():
        sys.exit(f"conformance: {icd} is missing. It comes with {' '.join(packages)} from conda-forge.")
    return home, icd


def run(command):
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
        sys.exit(f"conformance: failed: {' '.join(map(str, command))}")
