# Fills target/native: the JNI library with which `clpool run` starts a program, and the
# OpenCL program behind `clpool bench`.
include ../config/c.mk

JDK ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))
PREPROCESS := $(LANGUAGE) -isystem $(JDK)/include -isystem $(JDK)/include/linux

.PHONY: all flags
all: target/native/libclpool_run.so target/native/clpool-bench
flags:
	@echo $(PREPROCESS)

target/native/libclpool_run.so: src/main/c/program.c ../config/c.mk
	@mkdir -p $(@D)
	$(CC) $(PREPROCESS) $(WARNINGS) $(HARDEN) $(CFLAGS) $(HARDEN_LINK) $(LDFLAGS) \
	  -fPIC -fvisibility=hidden -shared -Wl,-z,defs -o $@ $<

target/native/clpool-bench: src/main/c/bench.c ../config/c.mk
	@mkdir -p $(@D)
	$(CC) $(PREPROCESS) $(WARNINGS) $(HARDEN) $(CFLAGS) $(HARDEN_LINK) $(LDFLAGS) \
	  -fPIE -pie -o $@ $< -lOpenCL
