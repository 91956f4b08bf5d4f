# Only for scripts/lint: each benchmark's script compiles the C that it needs.
include ../config/c.mk

.PHONY: flags
flags:
	@echo $(LANGUAGE) -I../examples -I../client-icd-shim/src/main/include
