# The Java binding of cl_clpool_microprogram: target/clpool-microprogram.jar, and the JNI library
# that it loads from java.library.path. It needs a JDK, a C compiler and the system's ICD loader.
JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))
CFLAGS ?= -O2 -g
FLAGS := -std=c11 -DCL_TARGET_OPENCL_VERSION=120 -Wall -Wextra -Werror \
	-I../../client-icd-shim/src/main/include -I$(JAVA_HOME)/include -I$(JAVA_HOME)/include/linux

.PHONY: all flags
all: target/clpool-microprogram.jar target/libclpool_microprogram.so

target/clpool-microprogram.jar: $(wildcard src/org/clpool/microprogram/*.java)
	$(JAVA_HOME)/bin/javac --release 17 -Xlint:all -Werror -d target/classes $^
	$(JAVA_HOME)/bin/jar --create --file $@ -C target/classes .

target/libclpool_microprogram.so: src/calls.c
	@mkdir -p target
	$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -shared -fPIC -o $@ $< -lOpenCL

flags:
	@echo $(FLAGS)
