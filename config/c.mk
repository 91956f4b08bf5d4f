# Compiler settings that all of the project's C shares. CC, CFLAGS and LDFLAGS may be overridden.
CFLAGS ?= -O2 -g
LANGUAGE := -std=c11 -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=300 -pthread
WARNINGS := -Wall -Wextra -Werror
HARDEN := -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
HARDEN_LINK := -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

# $(call files,DIRECTORY,PATTERN): the matching files at any depth, in a stable order.
files = $(sort $(if $(wildcard $(1)),$(shell find $(1) -name '$(2)')))

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
