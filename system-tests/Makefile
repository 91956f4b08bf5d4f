# Builds the C programs that the system tests run, plain and with sanitizers. They link only the
# system's ICD loader, so each also runs on a driver directly.
include ../config/c.mk

SOURCE := src/test/c
OUT := target/programs
PROBES := $(basename $(notdir $(call files,$(SOURCE)/probes,*.c)))
PROGRAMS := behaviour random-model $(PROBES)

objects = $(patsubst $(SOURCE)/%.c,$(OUT)/objects/$(1)/%.o,$(call files,$(SOURCE)/$(2),*.c))

.PHONY: all flags
all: $(addprefix $(OUT)/,$(PROGRAMS) behaviour-sanitized random-model-sanitized)

flags:
	@echo $(LANGUAGE) -I$(SOURCE)

$(OUT)/objects/plain/%.o: $(SOURCE)/%.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O1 -g -I$(SOURCE) -MMD -c $< -o $@

$(OUT)/behaviour $(OUT)/behaviour-sanitized: $(call objects,plain,behaviour) $(call objects,plain,common)
$(OUT)/random-model $(OUT)/random-model-sanitized: $(call objects,plain,model)
$(addprefix $(OUT)/,$(PROBES)): $(OUT)/%: $(OUT)/objects/plain/probes/%.o $(call objects,plain,common)

# Only the shim is under test, so these merely link the sanitizers' libraries, which must load first.
$(OUT)/%-sanitized: RUNTIME := $(SANITIZE)

$(addprefix $(OUT)/,$(PROGRAMS) behaviour-sanitized random-model-sanitized):
	$(CC) -pthread $(RUNTIME) $(LDFLAGS) $^ -lOpenCL -o $@

-include $(call files,$(OUT)/objects,*.d)
