#include "objects/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "objects/sampler.h"
#include "util/refusal.h"
#include "util/sizes.h"

static void destroy(void *kernel) {
  cl_kernel self = kernel;
  for (size_t i = 0; self->arguments && i < self->info->parameter_count; i++) {
    free(self->arguments[i].value);
  }
  free(self->arguments);
  self->program->kernel_count--;
  object_release(self->program);
  object_free(self);
}

const object_kind kernel_kind = {"kernel", CL_INVALID_KERNEL, destroy};

static cl_int find_in_builds(cl_kernel self, const char *name, size_t length) {
  cl_program program = self->program;
  for (cl_uint i = 0; i < program->build_count; i++) {
    const executable *built = program_build_runnable(&program->builds[i]);
    self->in_builds[i] = built ? executable_find_kernel(built, name, length) : NULL;
    if (!self->in_builds[i]) continue;
    kernel_info *info = self->in_builds[i]->info;
    if (!self->info) self->info = info;
    if (!kernels_have_same_parameters(self->info, info)) {
      return REFUSE(CL_INVALID_KERNEL_DEFINITION, "%.*s differs between devices", (int)length,
                    name);
    }
  }
  if (!self->info) {
    return REFUSE(CL_INVALID_KERNEL_NAME, "the program has no kernel %.*s", (int)length, name);
  }
  self->arguments = calloc(self->info->parameter_count + 1, sizeof *self->arguments);
  return self->arguments ? CL_SUCCESS : OUT_OF_MEMORY();
}

cl_int kernel_create(cl_program program, const char *name, size_t length, cl_kernel *created) {
  cl_kernel self = object_new(&kernel_kind, sizeof *self + program->build_count * sizeof(void *));
  if (!self) return OUT_OF_MEMORY();
  self->program = object_retain(program);
  program->kernel_count++;
  return object_hand_out(self, find_in_builds(self, name, length), created);
}

static cl_int set_value(argument *set, size_t size, const void *value) {
  if (!set->value || set->size != size) {
    uint8_t *room = realloc(set->value, size);
    if (!room) return OUT_OF_MEMORY();
    memcpy(room, value, size);
    *set = (argument){.is_set = true, .size = size, .value = room};
    return CL_SUCCESS;
  }
  memcpy(set->value, value, size);
  return CL_SUCCESS;
}

cl_int kernel_clone(cl_kernel original, cl_kernel *created) {
  blob name = original->info->name;
  cl_kernel self = NULL;
  TRY(kernel_create(original->program, (const char *)name.data, name.len, &self));
  for (size_t i = 0; i < self->info->parameter_count; i++) {
    const argument *from = &original->arguments[i];
    if (!from->value) {
      self->arguments[i] = *from;
    } else if (set_value(&self->arguments[i], from->size, from->value) != CL_SUCCESS) {
      object_release(self);
      return CL_OUT_OF_HOST_MEMORY;
    }
  }
  *created = self;
  return CL_SUCCESS;
}

static cl_int check_image_argument(const kernel_parameter *parameter, cl_mem image) {
  cl_kernel_arg_access_qualifier access = parameter->access_qualifier;
  if ((access == CL_KERNEL_ARG_ACCESS_READ_ONLY && (image->flags & CL_MEM_WRITE_ONLY)) ||
      (access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY && (image->flags & CL_MEM_READ_ONLY))) {
    return REFUSE(CL_INVALID_ARG_VALUE, "the image's flags forbid the parameter's access");
  }
  return CL_SUCCESS;
}

static cl_int set_object(cl_kernel self, cl_uint index, size_t size, const void *value) {
  const kernel_parameter *parameter = &self->info->parameters[index];
  if (size != sizeof(void *)) {
    return REFUSE(CL_INVALID_ARG_SIZE, "argument %u is a handle, not %zu bytes", index, size);
  }
  void *handle = NULL;
  if (value) memcpy((void *)&handle, value, sizeof handle);
  if (!value && parameter->kind != PARAMETER_BUFFER) {
    return REFUSE(CL_INVALID_ARG_VALUE, "argument %u needs a value", index);
  }
  if (parameter->kind == PARAMETER_SAMPLER) {
    TRY(object_check(handle, &sampler_kind));
    if (((cl_sampler)handle)->context != self->program->context) {
      return REFUSE(CL_INVALID_SAMPLER, "argument %u is of another context", index);
    }
  } else if (handle || parameter->kind == PARAMETER_IMAGE) {
    TRY(object_check(handle, &memory_kind));
    cl_mem memory = handle;
    bool wants_image = parameter->kind == PARAMETER_IMAGE;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): object_check refuses NULL. */
    if (memory->context != self->program->context || memory_is_image(memory) != wants_image) {
      return REFUSE(CL_INVALID_MEM_OBJECT, "argument %u is not %s of the kernel's context", index,
                    wants_image ? "an image" : "a buffer");
    }
    if (wants_image) TRY(check_image_argument(parameter, memory));
  }
  free(self->arguments[index].value);
  self->arguments[index] = (argument){
      .is_set = true, .object = handle, .serial = handle ? ((object *)handle)->serial : 0};
  return CL_SUCCESS;
}

cl_int kernel_set_argument(cl_kernel self, cl_uint index, size_t size, const void *value) {
  switch (self->info->parameters[index].kind) {
    case PARAMETER_VALUE:
      if (!value) return REFUSE(CL_INVALID_ARG_VALUE, "argument %u needs a value", index);
      if (size == 0) return REFUSE(CL_INVALID_ARG_SIZE, "argument %u has no size", index);
      return set_value(&self->arguments[index], size, value);
    case PARAMETER_LOCAL:
      if (value) return REFUSE(CL_INVALID_ARG_VALUE, "__local argument %u takes no value", index);
      if (size == 0) return REFUSE(CL_INVALID_ARG_SIZE, "__local argument %u has no size", index);
      self->arguments[index] = (argument){.is_set = true, .size = size};
      return CL_SUCCESS;
    case PARAMETER_BUFFER:
    case PARAMETER_IMAGE:
    case PARAMETER_SAMPLER:
      return set_object(self, index, size, value);
    default:
      return REFUSE(CL_INVALID_ARG_VALUE, "the pool does not carry the type of argument %u", index);
  }
}

cl_int kernel_set_pointer(cl_kernel self, cl_uint index, const void *pointer) {
  if (self->info->parameters[index].kind != PARAMETER_BUFFER) {
    return REFUSE(CL_INVALID_ARG_VALUE, "argument %u is no pointer to global or constant memory",
                  index);
  }
  if (!pointer) return set_object(self, index, sizeof pointer, NULL);
  return set_value(&self->arguments[index], sizeof pointer, (const void *)&pointer);
}

kernel_facts *kernel_facts_on(cl_kernel self, cl_device_id device) {
  const program_build *build = program_build_for(self->program, device);
  return build ? self->in_builds[build - self->program->builds] : NULL;
}

cl_ulong kernel_local_argument_bytes(cl_kernel self) {
  size_t total = 0;
  for (size_t i = 0; i < self->info->parameter_count; i++) {
    if (!self->arguments[i].value) total = size_add(total, self->arguments[i].size);
  }
  return total;
}

cl_int kernel_check_arguments(cl_kernel self, cl_device_id device) {
  for (size_t i = 0; i < self->info->parameter_count; i++) {
    const argument *set = &self->arguments[i];
    if (!set->is_set) return REFUSE(CL_INVALID_KERNEL_ARGS, "argument %zu is not set", i);
    if (!set->object) continue;
    bool is_sampler = self->info->parameters[i].kind == PARAMETER_SAMPLER;
    if (!object_is(set->object, is_sampler ? &sampler_kind : &memory_kind) ||
        set->object->serial != set->serial) {
      return REFUSE(CL_INVALID_KERNEL_ARGS, "argument %zu was released after it was set", i);
    }
    if (!is_sampler) TRY(memory_check_usable_on((cl_mem)set->object, device));
  }
  return CL_SUCCESS;
}

/* `const` can be cast away, so it promises nothing without a proof. */
bool kernel_may_write(const kernel_parameter *parameter, cl_mem memory) {
  if ((memory->flags & CL_MEM_READ_ONLY) || parameter->is_unwritten) return false;
  if (memory_is_image(memory)) return parameter->access_qualifier != CL_KERNEL_ARG_ACCESS_READ_ONLY;
  return parameter->address_qualifier != CL_KERNEL_ARG_ADDRESS_CONSTANT;
}

bool kernel_may_defy(const kernel_parameter *parameter, cl_mem memory) {
  if (!(memory->flags & CL_MEM_READ_ONLY) || parameter->is_unwritten) return false;
  if (memory_is_image(memory)) return parameter->access_qualifier != CL_KERNEL_ARG_ACCESS_READ_ONLY;
  return parameter->address_qualifier != CL_KERNEL_ARG_ADDRESS_CONSTANT &&
         !(parameter->type_qualifier & CL_KERNEL_ARG_TYPE_CONST);
}
