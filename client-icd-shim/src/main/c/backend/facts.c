#include "backend/facts.h"

#include "util/sizes.h"

const blob *property_find(property_list from, cl_uint name) {
  for (size_t i = 0; i < from.count; i++) {
    if (from.all[i].name == name) return &from.all[i].value;
  }
  return NULL;
}

uint64_t property_number(property_list from, cl_uint name) {
  const blob *value = property_find(from, name);
  uint64_t number = 0;
  if (value && value->len > 0) memcpy(&number, value->data, size_min(value->len, sizeof number));
  return number;
}
