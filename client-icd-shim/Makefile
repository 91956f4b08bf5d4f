# make            target/native/libclpool_icd.so, and clpool-join beside it
# make musl       the same for musl, in target/musl
# make sanitized  target/sanitized/libclpool_icd.so, under AddressSanitizer and UBSan
# make test       every src/test/c/**/*_test.c; TESTS="a b" picks a_test.c and b_test.c
# make portable   checks that glibc 2.17 and musl have all that the shim uses; part of a whole `test`
include ../config/c.mk

SOURCE := src/main/c
PROTO := ../proto/src/main/protobuf
GENERATED := target/generated
EXPORTS := $(SOURCE)/exports.map
PLAIN := target/objects/plain
NATIVE := target/native

MESSAGES := device handshake control session microprogram
MESSAGE_HEADERS := $(MESSAGES:%=$(GENERATED)/clpool/%.pb-c.h)
SOURCES := $(call files,$(SOURCE),*.c) $(MESSAGE_HEADERS:.h=.c)
OBJECTS := $(SOURCES:%.c=$(PLAIN)/%.o)
SANITIZED_OBJECTS := $(SOURCES:%.c=target/objects/sanitized/%.o)

JOIN_MESSAGES := $(GENERATED)/clpool/join.pb-c.h
JOIN_SOURCES := $(wildcard src/main/join/*.c) $(JOIN_MESSAGES:.h=.c)
JOIN_OBJECTS := $(JOIN_SOURCES:%.c=$(PLAIN)/%.o)

TEST_SOURCES := $(call files,src/test/c,*_test.c)
FAKE := src/test/c/backend/fake.c
TEST_SUPPORT := $(filter-out $(TEST_SOURCES) $(FAKE),$(call files,src/test/c,*.c))
TEST_OBJECTS := $(patsubst %.c,target/objects/sanitized/%.o,$(TEST_SOURCES) $(TEST_SUPPORT) $(FAKE))
TEST_PROGRAMS := $(TEST_SOURCES:src/test/c/%.c=target/tests/%)
CHOSEN_TESTS := $(filter $(if $(TESTS),$(TESTS:%=\%/%_test),%),$(TEST_PROGRAMS))

VERSION := $(shell sed -n '0,/<version>/s:.*<version>\(.*\)</version>.*:\1:p' pom.xml)
PREPROCESS := $(LANGUAGE) -DCLPOOL_VERSION=$(VERSION) \
	-I$(SOURCE) -Isrc/main/include -I../proto/src/main/c -I$(GENERATED)
COMPILE = $(CC) $(PREPROCESS) $(WARNINGS) -fPIC -fvisibility=hidden -MMD -MP -c $< -o $@
# nodelete: the shim's threads and atexit callers outlive a loader's dlclose.
SHARED := -shared -pthread $(HARDEN_LINK) -Wl,-z,nodelete,-z,defs,--exclude-libs,ALL \
	-Wl,-soname,libclpool_icd.so,--version-script=$(EXPORTS)
LIBRARIES := -l:libprotobuf-c.a -ldl

# What is built on a new glibc must load on 2.17, so it is linked with these first.
GLIBC := src/main/glibc
LIBC := $(shell $(CC) -print-file-name=libc.so.6)
ifneq ($(shell grep -ls GLIBC_2.34 $(LIBC)),)
OLD_GLIBC := $(PLAIN)/$(GLIBC)/functions.o target/stubs/libpthread.so.0 target/stubs/libdl.so.2
OLD_START := $(PLAIN)/$(GLIBC)/start.o
WRAP_START := -Wl,--wrap=__libc_start_main
endif

# musl-gcc sees only musl's own headers, and gets links to the others that the shim includes.
MUSL := CC='musl-gcc -isystem target/musl-headers -include src/main/musl/extras.h' LIBC=none \
	WARNINGS='$(WARNINGS) -Wno-sign-compare' PLAIN=target/objects/musl NATIVE=target/musl \
	LIBRARIES=$(shell $(CC) -print-file-name=libprotobuf-c.a)

PRODUCTS := $(NATIVE)/libclpool_icd.so $(NATIVE)/clpool-join

.PHONY: all musl sanitized test portable syntax generated flags FORCE
all: $(PRODUCTS)
musl: target/musl-headers
	$(MAKE) $(MUSL) all
sanitized: target/sanitized/libclpool_icd.so
generated: $(MESSAGE_HEADERS) $(JOIN_MESSAGES)
flags:
	@echo $(PREPROCESS)

$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: $(PROTO)/%.proto
	@mkdir -p $(GENERATED)
	protoc-c -I$(PROTO) --c_out=$(GENERATED) $<

$(PLAIN)/%.o: %.c ../config/c.mk | $(MESSAGE_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) $(HARDEN) $(CFLAGS)

target/objects/sanitized/%.o: %.c ../config/c.mk | $(MESSAGE_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZE) -Isrc/test/c

$(filter %/core/identity.o,$(OBJECTS) $(SANITIZED_OBJECTS)): pom.xml

# Changes when a source is added or removed, so that no deleted code stays linked.
target/sources: FORCE
	@mkdir -p $(@D)
	@echo $(SOURCES) $(TEST_SUPPORT) | cmp -s - $@ || echo $(SOURCES) $(TEST_SUPPORT) >$@

target/stubs/libpthread.so.0: FUNCTIONS := ^(pthread|sem)_
target/stubs/libdl.so.2: FUNCTIONS := ^dl
target/stubs/%: $(GLIBC)/make-stub
	@mkdir -p $(@D)
	CC='$(CC)' $< $(LIBC) '$(FUNCTIONS)' $@

target/musl-headers: Makefile
	@command -v musl-gcc >/dev/null || { echo 'musl-gcc is missing (Debian: musl-tools)' >&2; false; }
	@rm -rf $@ && mkdir -p $@
	ln -s $(firstword $(wildcard /usr/include/$(shell $(CC) -print-multiarch)/asm /usr/include/asm)) \
	  $(addprefix /usr/include/,CL protobuf-c xxhash.h linux asm-generic) $@

$(NATIVE)/libclpool_icd.so: $(OBJECTS) $(OLD_GLIBC) $(EXPORTS) target/sources
	@mkdir -p $(@D)
	$(CC) $(SHARED) $(LDFLAGS) -o $@ $(OBJECTS) $(OLD_GLIBC) $(LIBRARIES)

# Archives, so that a program links only the parts that it uses.
$(PLAIN)/shim.a: $(OBJECTS) target/sources
	rm -f $@
	$(AR) qcs $@ $(OBJECTS)

$(JOIN_OBJECTS): | $(JOIN_MESSAGES)
$(NATIVE)/clpool-join: $(JOIN_OBJECTS) $(PLAIN)/shim.a $(OLD_START) $(OLD_GLIBC)
	@mkdir -p $(@D)
	$(CC) -pie -pthread $(HARDEN_LINK) $(WRAP_START) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

target/sanitized/libclpool_icd.so: $(SANITIZED_OBJECTS) $(EXPORTS) target/sources
	@mkdir -p $(@D)
	$(CC) $(SHARED) $(SANITIZE) -o $@ $(SANITIZED_OBJECTS) $(LIBRARIES)

target/objects/tests.a: $(SANITIZED_OBJECTS) $(TEST_SUPPORT:%.c=target/objects/sanitized/%.o) target/sources
	rm -f $@
	$(AR) qcs $@ $(filter %.o,$^)

target/tests/%: target/objects/sanitized/src/test/c/%.o target/objects/tests.a
	@mkdir -p $(@D)
	$(CC) -pthread $(SANITIZE) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES)

# With the fake backend linked first, nothing of backend/remote is taken from the archive.
$(filter %model_test,$(TEST_PROGRAMS)): $(FAKE:%.c=target/objects/sanitized/%.o)

portable: $(PRODUCTS) target/musl-headers
	$(GLIBC)/check $(PRODUCTS)
	$(MAKE) $(MUSL) syntax

syntax:
	$(CC) $(PREPROCESS) $(WARNINGS) -fsyntax-only $(SOURCES) $(JOIN_SOURCES)

test: $(CHOSEN_TESTS) | $(if $(TESTS),,portable)
	$(if $(TESTS),$(if $(CHOSEN_TESTS),,$(error no test is named $(TESTS))))
	@rm -f target/test-results; touch target/test-results
	@for test in $^; do \
	  if timeout -k 5 300 $$test; then result=passed; else result=FAILED; fi; \
	  echo "$$result $$test" | tee -a target/test-results; \
	done
	@! grep -q ^FAILED target/test-results

-include $(patsubst %.o,%.d,$(OBJECTS) $(JOIN_OBJECTS) $(SANITIZED_OBJECTS) $(TEST_OBJECTS))
