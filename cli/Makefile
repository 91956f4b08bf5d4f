# Fills target/native: the JNI libraries that read settings and with which `clpool run` starts a
# program, and the OpenCL programs behind `clpool bench` and `clpool check`.
include ../config/c.mk

JDK ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))
SOURCE := src/main/c
SHIM := ../client-icd-shim/src/main/c
WIRE := ../proto/src/main/c
NATIVE := target/native
PREPROCESS := $(LANGUAGE) -I$(SOURCE) -I$(SHIM) -I$(WIRE) -isystem $(JDK)/include \
  -isystem $(JDK)/include/linux
BUILD := $(CC) $(PREPROCESS) $(WARNINGS) $(HARDEN) $(CFLAGS)
LINK := $(HARDEN_LINK) $(LDFLAGS)

# See check/devices.c.
DEVICES := target/devices.o
WRAP := -Wl,--wrap=clGetPlatformIDs,--wrap=clGetDeviceIDs
OWN := $(addprefix $(NATIVE)/clpool-,bench describe steps)
LIBRARIES := $(NATIVE)/libclpool_run.so $(NATIVE)/libclpool_settings.so
BORROWED := behaviour random-model

.PHONY: all flags borrowed
all: $(LIBRARIES) $(OWN) borrowed
flags:
	@echo $(PREPROCESS)

$(NATIVE)/libclpool_run.so: $(SOURCE)/program.c
$(NATIVE)/libclpool_settings.so: $(SOURCE)/settings.c $(SHIM)/util/os.c $(SHIM)/util/problem.c \
  $(filter-out %/settings.c,$(wildcard $(SHIM)/settings/* $(SHIM)/util/*.h))
$(LIBRARIES): $(WIRE)/wire/natives.h ../config/c.mk
	@mkdir -p $(@D)
	$(BUILD) $(LINK) -fPIC -fvisibility=hidden -shared -Wl,-z,defs -o $@ $(filter %.c,$^)

$(DEVICES): $(SOURCE)/check/devices.c $(SOURCE)/check/devices.h ../config/c.mk
	@mkdir -p $(@D)
	$(BUILD) -fPIE -c -o $@ $<

$(NATIVE)/clpool-bench: $(SOURCE)/bench.c
$(NATIVE)/clpool-describe: $(SOURCE)/check/describe.c
$(NATIVE)/clpool-steps: $(SOURCE)/check/steps.c
$(OWN): $(DEVICES)
	@mkdir -p $(@D)
	$(BUILD) $(LINK) $(WRAP) -fPIE -pie -o $@ $^ -lOpenCL

# The system tests' Makefile knows what these are made of.
borrowed: $(DEVICES)
	@mkdir -p $(NATIVE)
	$(MAKE) -C ../system-tests OUT=../cli/target/borrowed .EXTRA_PREREQS=../cli/$(DEVICES) \
	  LDFLAGS='$(LINK) $(WRAP) ../cli/$(DEVICES)' $(addprefix ../cli/target/borrowed/,$(BORROWED))
	$(foreach name,$(BORROWED),cp -p target/borrowed/$(name) $(NATIVE)/clpool-$(name) &&) true
