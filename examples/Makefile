# Ordinary OpenCL programs: they need a C compiler, the OpenCL headers and the system's ICD loader.
CFLAGS ?= -O2 -g
FLAGS := -std=c11 -D_POSIX_C_SOURCE=200809L -DCL_TARGET_OPENCL_VERSION=120 -Wall -Wextra -Werror
# The clpool-client package installs this header beside the others.
FLAGS += -I../client-icd-shim/src/main/include

.PHONY: all flags
all: target/render target/scan target/solve
flags:
	@echo $(FLAGS)

target/render: png.c
target/%: %.c common.c $(wildcard *.h)
	@mkdir -p target
	$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) -lOpenCL -lm
