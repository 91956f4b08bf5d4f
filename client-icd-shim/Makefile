# make            target/native/libclpool_icd.so
# make sanitized  target/sanitized/libclpool_icd.so, under AddressSanitizer and UBSan
# make test       every src/test/c/**/*_test.c; TESTS="a b" picks a_test.c and b_test.c
include ../config/c.mk

SOURCE := src/main/c
PROTO := ../proto/src/main/protobuf
GENERATED := target/generated
EXPORTS := $(SOURCE)/exports.map

MESSAGES := device handshake control session microprogram
MESSAGE_HEADERS := $(MESSAGES:%=$(GENERATED)/clpool/%.pb-c.h)
SOURCES := $(call files,$(SOURCE),*.c) $(MESSAGE_HEADERS:.h=.c)
OBJECTS := $(SOURCES:%.c=target/objects/plain/%.o)
SANITIZED_OBJECTS := $(SOURCES:%.c=target/objects/sanitized/%.o)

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

.PHONY: all sanitized test generated flags FORCE
all: target/native/libclpool_icd.so
sanitized: target/sanitized/libclpool_icd.so
generated: $(MESSAGE_HEADERS)
flags:
	@echo $(PREPROCESS)

$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: $(PROTO)/%.proto
	@mkdir -p $(GENERATED)
	protoc-c -I$(PROTO) --c_out=$(GENERATED) $<

target/objects/plain/%.o: %.c ../config/c.mk | $(MESSAGE_HEADERS)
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

target/native/libclpool_icd.so: $(OBJECTS) $(EXPORTS) target/sources
	@mkdir -p $(@D)
	$(CC) $(SHARED) $(LDFLAGS) -o $@ $(OBJECTS) $(LIBRARIES)

target/sanitized/libclpool_icd.so: $(SANITIZED_OBJECTS) $(EXPORTS) target/sources
	@mkdir -p $(@D)
	$(CC) $(SHARED) $(SANITIZE) -o $@ $(SANITIZED_OBJECTS) $(LIBRARIES)

# An archive, so that a test links only the parts that it uses.
target/objects/tests.a: $(SANITIZED_OBJECTS) $(TEST_SUPPORT:%.c=target/objects/sanitized/%.o) target/sources
	rm -f $@
	$(AR) qcs $@ $(filter %.o,$^)

target/tests/%: target/objects/sanitized/src/test/c/%.o target/objects/tests.a
	@mkdir -p $(@D)
	$(CC) -pthread $(SANITIZE) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES)

# With the fake backend linked first, nothing of backend/remote is taken from the archive.
target/tests/graph/model_test: $(FAKE:%.c=target/objects/sanitized/%.o)

test: $(CHOSEN_TESTS)
	$(if $(TESTS),$(if $(CHOSEN_TESTS),,$(error no test is named $(TESTS))))
	@rm -f target/test-results; touch target/test-results
	@for test in $^; do \
	  if timeout -k 5 300 $$test; then result=passed; else result=FAILED; fi; \
	  echo "$$result $$test" | tee -a target/test-results; \
	done
	@! grep -q ^FAILED target/test-results

-include $(patsubst %.o,%.d,$(OBJECTS) $(SANITIZED_OBJECTS) $(TEST_OBJECTS))
