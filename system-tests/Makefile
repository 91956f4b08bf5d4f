# Builds the C programs that the system tests run. They link only the system's ICD loader, so
# each also runs on a driver directly.
include ../config/c.mk

SOURCE := src/test/c
OUT := target/programs
PROBES := $(basename $(notdir $(call files,$(SOURCE)/probes,*.c)))
PROGRAMS := refusals fusing microprograms behaviour random-model $(PROBES)

objects = $(patsubst $(SOURCE)/%.c,$(OUT)/objects/%.o,$(call files,$(SOURCE)/$(1),*.c))

.PHONY: all flags
all: $(addprefix $(OUT)/,$(PROGRAMS)) $(OUT)/libstrict_card.so

flags:
	@echo $(LANGUAGE) -I$(SOURCE) -I../client-icd-shim/src/main/include

$(OUT)/objects/%.o: $(SOURCE)/%.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O1 -g -I$(SOURCE) -I../client-icd-shim/src/main/include -MMD -c $< -o $@

$(OUT)/behaviour: $(call objects,behaviour) $(call objects,common)
$(OUT)/microprograms: $(call objects,microprogram) $(call objects,common)
$(OUT)/fusing: $(call objects,fuse) $(call objects,common) \
  $(addprefix $(OUT)/objects/behaviour/,main.o helpers.o stock.o)
$(OUT)/refusals: $(call objects,refusals) $(call objects,common) \
  $(addprefix $(OUT)/objects/behaviour/,main.o helpers.o stock.o)
$(OUT)/random-model: $(call objects,model)
$(addprefix $(OUT)/,$(PROBES)): $(OUT)/%: $(OUT)/objects/probes/%.o $(call objects,common)

$(addprefix $(OUT)/,$(PROGRAMS)):
	$(CC) -pthread $(LDFLAGS) $^ -lOpenCL -lm -o $@

$(OUT)/libstrict_card.so: $(call files,$(SOURCE)/drivers/strict_card,*.[ch])
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O1 -g -I$(SOURCE) -shared -fPIC -fvisibility=hidden $(LDFLAGS) \
	  $(filter %.c,$^) -ldl -o $@

-include $(call files,$(OUT)/objects,*.d)
