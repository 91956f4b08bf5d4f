# shellcheck shell=bash
# For benchmarks whose programs print "NAME VALUE" lines. They run on PoCL, over TCP.

export OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd CLPOOL_TRANSPORT=tcp
figures=benchmarks/target/figures-${0##*/}
mkdir -p benchmarks/target

# compile NAME: builds benchmarks/target/NAME from benchmarks/src/main/c/NAME.c.
compile() {
  "${CC:-cc}" -O2 -std=c11 -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=120 -pthread -Wall -Wextra \
    -Iexamples -o "benchmarks/target/$1" "benchmarks/src/main/c/$1.c" examples/common.c \
    -lOpenCL -lm
}

# choose_workloads WORD...: if the words name any of the array `workloads`, keeps only those.
choose_workloads() {
  local name named=()
  for name in "${workloads[@]}"; do
    [[ " $* " != *" $name "* ]] || named+=("$name")
  done
  ((${#named[@]} == 0)) || workloads=("${named[@]}")
}

# The median of the numbers on standard input. Fails if there are none.
median() {
  sort -g |
    awk '{ values[NR] = $1 } END { if (NR) print values[int((NR + 1) / 2)]; else exit 1 }'
}

# figure NAME: the median of that name's values in $figures.
figure() { awk -v name="$1" '$1 == name { print $2 }' "$figures" | median; }

# compare TITLE SCALE BASE OTHER: a table row of both figures times SCALE, and OTHER over BASE.
compare() {
  local base other
  base=$(figure "$3") || die "$3 gave no figure"
  other=$(figure "$4") || die "$4 gave no figure"
  awk -v title="$1" -v scale="$2" -v base="$base" -v other="$other" 'BEGIN {
    printf "| %-32s | %9.2f | %9.2f | %6.2f |\n", title, base * scale, other * scale, other / base
  }'
}

# heading BASE OTHER
heading() {
  printf '| %-32s | %9s | %9s | %6s |\n' '' "$1" "$2" ratio
  echo '| :------------------------------- | --------: | --------: | -----: |'
}
