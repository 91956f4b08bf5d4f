#include "backend/remote/decode.h"

#include <stdlib.h>
#include <string.h>

bool decode_properties(property_list *to, Clpool__Property *const *from, size_t count) {
  property *grown = reallocarray(to->all, to->count + count + 1, sizeof *grown);
  if (!grown) return false;
  to->all = grown;
  for (size_t i = 0; i < count; i++) {
    to->all[to->count++] = (property){from[i]->name, blob_of(from[i]->value)};
  }
  return true;
}

_Static_assert((int)ADDRESSING_BY_SHIM == CLPOOL__ADDRESSING__ADDRESSING_BY_SHIM &&
                   (int)ADDRESSING_BY_DRIVER == CLPOOL__ADDRESSING__ADDRESSING_BY_DRIVER,
               "ways of addressing have the wire's numbers");

static bool decode_device(const Clpool__LeasedDevice *leased, const Clpool__DeviceDescription *from,
                          device_facts *to) {
  *to = (device_facts){.formats = calloc(from->n_image_formats + 1, sizeof(image_formats)),
                       .format_count = from->n_image_formats,
                       .addressing = (addressing)from->addressing,
                       .takes_any_offset = from->takes_any_offset,
                       .takes_unrestricted_size = from->takes_unrestricted_size};
  if (!to->formats) return false;
  for (size_t i = 0; i < from->n_image_formats; i++) {
    const Clpool__ImageFormats *listed = from->image_formats[i];
    to->formats[i] = (image_formats){listed->access, listed->image_type, blob_of(listed->formats)};
  }
  return decode_properties(&to->properties, leased->overrides, leased->n_overrides) &&
         decode_properties(&to->properties, from->properties, from->n_properties) &&
         decode_properties(&to->platform, from->platform, from->n_platform);
}

device_facts *decode_devices(const Clpool__Lease *lease) {
  static device_facts *all;
  all = calloc(lease->n_devices + 1, sizeof *all);
  for (size_t i = 0; all && i < lease->n_devices; i++) {
    const Clpool__LeasedDevice *leased = lease->devices[i];
    if (!decode_device(leased, lease->descriptions[leased->description], &all[i])) return NULL;
    all[i].slot = (uint32_t)i;
  }
  return all;
}

_Static_assert((int)PARAMETER_VALUE == CLPOOL__PARAMETER__KIND__KIND_VALUE &&
                   (int)PARAMETER_SAMPLER == CLPOOL__PARAMETER__KIND__KIND_SAMPLER,
               "parameters have the wire's numbers");

static bool decode_kernel(const Clpool__KernelInfo *from, kernel_info *to) {
  *to = (kernel_info){.name = blob_of(from->name),
                      .attributes = blob_of(from->attributes),
                      .parameters = calloc(from->n_parameters + 1, sizeof(kernel_parameter)),
                      .parameter_count = from->n_parameters};
  if (!to->parameters) return false;
  for (size_t i = 0; i < from->n_parameters; i++) {
    const Clpool__Parameter *each = from->parameters[i];
    to->parameters[i] = (kernel_parameter){.kind = (parameter_kind)each->kind,
                                           .size = each->size,
                                           .usual_sizes = each->usual_sizes,
                                           .address_qualifier = each->address_qualifier,
                                           .access_qualifier = each->access_qualifier,
                                           .type_qualifier = each->type_qualifier,
                                           .type_name = blob_of(each->type_name),
                                           .name = blob_of(each->name)};
  }
  return decode_properties(&to->work_group, from->work_group, from->n_work_group);
}

typedef struct {
  build_facts base;
  Clpool__ToShim *answer;
  kernel_info kernels[];
} decoded_build;

build_facts *decode_build(Clpool__ToShim *answer) {
  static const Clpool__Built nothing = CLPOOL__BUILT__INIT;
  const Clpool__Reply *reply = answer->reply;
  const Clpool__Built *from = reply->built ? reply->built : &nothing;
  decoded_build *self = calloc(1, sizeof *self + from->n_kernels * sizeof(kernel_info));
  if (!self) {
    clpool__to_shim__free_unpacked(answer, NULL);
    return NULL;
  }
  self->answer = answer;
  self->base = (build_facts){.log = blob_of(from->log),
                             .binary_type = from->binary_type,
                             .kernels = self->kernels,
                             .kernel_count = from->n_kernels,
                             .global_variable_size = from->global_variable_size,
                             .may_have_variables = from->may_have_variables};
  if (from->log.len == 0) self->base.log = (blob){strlen(reply->reason), (uint8_t *)reply->reason};
  for (size_t i = 0; i < from->n_kernels; i++) {
    if (decode_kernel(from->kernels[i], &self->kernels[i])) continue;
    backend_free_facts(&self->base);
    return NULL;
  }
  return &self->base;
}

/* Larger than any struct that a driver takes. */
enum { MOST_ELEMENT_BYTES = 1 << 30 };

_Static_assert((int)INDEX_LOCAL_SIZE == CLPOOL__INDEX_STEP__OP__OP_LOCAL_SIZE &&
                   (int)INDEX_EITHER == CLPOOL__INDEX_STEP__OP__OP_EITHER,
               "the steps of an index have the wire's numbers");

static void decode_footprint(const Clpool__Footprint *from, kernel_parameter *to) {
  if (to->index || !(to->index = calloc(from->n_index + 1, sizeof *to->index))) return;
  to->stride = from->stride;
  to->index_length = from->n_index;
  for (size_t i = 0; i < from->n_index; i++) {
    to->index[i] = (index_step){(index_op)from->index[i]->op, from->index[i]->operand};
  }
}

void decode_verdict(const Clpool__Verdict *from, bool is_prepared, kernel_info *to) {
  kernel_verdict *verdict = &to->verdict;
  verdict->is_known = true;
  verdict->is_prepared |= is_prepared;
  verdict->sees_groups = from->sees_groups;
  verdict->has_loops = from->has_loops;
  for (size_t i = 0; i < from->n_unwritten; i++) {
    size_t index = from->unwritten[i];
    if (index < to->parameter_count) to->parameters[index].is_unwritten = true;
  }
  for (size_t i = 0; i < from->n_footprints; i++) {
    size_t index = from->footprints[i]->parameter;
    if (index < to->parameter_count) decode_footprint(from->footprints[i], &to->parameters[index]);
  }
  const char *hazard = from->hazard;
  for (size_t i = 0; is_prepared && !*hazard && i < to->parameter_count; i++) {
    uint64_t size = i < from->n_element_sizes ? from->element_sizes[i] : 0;
    if (size == 0 || size > MOST_ELEMENT_BYTES) hazard = "the size of a struct is not known";
    to->parameters[i].element_size = size;
  }
  for (size_t i = 0; hazard[i] && i + 1 < sizeof verdict->hazard; i++) {
    bool is_plain = hazard[i] >= ' ' && hazard[i] <= '~' && !strchr("\"\\", hazard[i]);
    verdict->hazard[i] = (char)(is_plain ? hazard[i] : '?');
    verdict->hazard[i + 1] = '\0';
  }
}

void backend_free_facts(build_facts *facts) {
  if (!facts) return;
  for (size_t i = 0; i < facts->kernel_count; i++) {
    const kernel_info *each = &facts->kernels[i];
    for (size_t j = 0; each->parameters && j < each->parameter_count; j++) {
      free(each->parameters[j].index);
    }
    free(each->parameters);
    free(each->work_group.all);
  }
  clpool__to_shim__free_unpacked(((decoded_build *)facts)->answer, NULL);
  free(facts);
}
