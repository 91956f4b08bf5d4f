# Builds a libFuzzer program from each *_fuzz.c, for scripts/fuzz. Run it from client-icd-shim,
# after `make generated`.
include ../config/c.mk

HERE := src/test/fuzz
OUT := target/fuzz
SOURCES := $(wildcard src/main/c/settings/*.c src/main/c/source/*.c) \
	$(wildcard src/main/c/backend/remote/*.c src/main/c/backend/remote/net/*.c src/main/c/util/*.c) \
	$(patsubst %,target/generated/clpool/%.pb-c.c,control device handshake microprogram session)
OBJECTS := $(SOURCES:%.c=$(OUT)/objects/%.o)

.PHONY: all
all: $(patsubst $(HERE)/%.c,$(OUT)/%,$(wildcard $(HERE)/*_fuzz.c))

$(OUT)/objects/%.o: %.c
	@mkdir -p $(@D)
	clang $(LANGUAGE) $(SANITIZE) -fsanitize=fuzzer-no-link -Isrc/main/c -Isrc/main/include \
		-I../proto/src/main/c -Itarget/generated -MMD -MP -c $< -o $@

$(OUT)/shim.a: $(OBJECTS) $(HERE)/Makefile
	rm -f $@
	$(AR) qcs $@ $(OBJECTS)

$(OUT)/%_fuzz: $(OUT)/objects/$(HERE)/%_fuzz.o $(OUT)/shim.a
	clang $(SANITIZE) -fsanitize=fuzzer -o $@ $^ -l:libprotobuf-c.a -ldl

-include $(call files,$(OUT)/objects,*.d)
