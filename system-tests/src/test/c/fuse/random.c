// Random kernels match a model bit for bit. The variable SEED chooses them (default: 1).
#include "common/random.h"

#include "behaviour/harness.h"
#include "fuse/generated.h"

enum { MOST_KERNELS = 5, LAUNCHES = 6, OUT = 0, BUFFERS = 3 };

// A kernel's buffers, which may be parts of one, and what they must hold.
typedef struct {
  cl_mem parent;
  uint8_t *parent_model;
  cl_mem buffers[BUFFERS];
  uint8_t *models[BUFFERS];
  size_t sizes[BUFFERS];
} Data;

static Data new_data(const Generated *kernel, bool shares_parent) {
  size_t alignment = INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
  size_t origins[BUFFERS];
  size_t end = alignment;
  Data data = {0};
  for (size_t i = 0; i < BUFFERS; i++) {
    data.sizes[i] = kernel->elements * (i == OUT ? kernel->element_size : sizeof(cl_uint));
    origins[i] = end;
    end += (data.sizes[i] + alignment - 1) / alignment * alignment;
  }
  data.parent_model = noise(end);
  if (shares_parent) data.parent = new_buffer(end, data.parent_model);
  for (size_t i = 0; i < BUFFERS; i++) {
    data.models[i] = data.parent_model + origins[i];
    data.buffers[i] = shares_parent ? new_sub_buffer(data.parent, origins[i], data.sizes[i])
                                    : new_buffer(data.sizes[i], data.models[i]);
  }
  return data;
}

static void overwrite_a_piece(uint64_t *random, Data *data, cl_command_queue on, cl_event *last) {
  size_t i = random_next(random) % BUFFERS;
  size_t begin = random_next(random) % data->sizes[i];
  size_t size = 1 + random_next(random) % (data->sizes[i] - begin);
  uint8_t *bytes = noise(size);
  cl_event *written = event_slot();
  OK(clEnqueueWriteBuffer(on, data->buffers[i], CL_FALSE, begin, size, bytes, 1, last, written));
  memcpy(data->models[i] + begin, bytes, size);
  *last = *written;
}

// Each launch reads what the one before it wrote, and only events order the two queues.
static void launch_in_a_row(uint64_t *random, const Generated *made, cl_kernel kernel, Data *data) {
  const cl_command_queue queues[] = {queue, new_queue(0)};
  bool has_groups = made->sight == SEES_GROUPS;
  if (has_groups) OK(clSetKernelArg(kernel, 4, volume(made->local) * sizeof(cl_uint), NULL));
  cl_event gate = new_user_event();
  cl_event last = gate;
  for (size_t i = 0; i < LAUNCHES; i++) {
    size_t state = 1 + i % 2;
    size_t in = 2 - i % 2;
    cl_uint salt = (cl_uint)random_next(random) | 1;
    cl_command_queue on = queues[random_next(random) % 2];
    SET_ARG(kernel, 0, cl_mem, data->buffers[OUT]);
    SET_ARG(kernel, 1, cl_mem, data->buffers[state]);
    SET_ARG(kernel, 2, cl_mem, data->buffers[in]);
    SET_ARG(kernel, 3, cl_uint, salt);
    cl_event *launched = event_slot();
    OK(clEnqueueNDRangeKernel(on, kernel, made->dimensions, made->offset, made->global,
                              has_groups ? made->local : NULL, 1, &last, launched));
    last = *launched;
    run_model(made, data->models[OUT], (uint32_t *)data->models[state],
              (const uint32_t *)data->models[in], salt);
    if (random_next(random) % 3 == 0) overwrite_a_piece(random, data, on, &last);
    OK(clFlush(on));
  }
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clWaitForEvents(1, &last));
}

static void check_data(const Data *data) {
  for (size_t i = 0; i < BUFFERS; i++) {
    SAME(contents(data->buffers[i]), data->models[i], data->sizes[i]);
  }
  if (!data->parent) return;
  size_t size = INFO(size_t, clGetMemObjectInfo, data->parent, CL_MEM_SIZE);
  SAME(contents(data->parent), data->parent_model, size);
}

static void check_program(Sight sight, size_t count) {
  const char *chosen = getenv("SEED");
  uint64_t seed = chosen ? strtoull(chosen, NULL, 10) : 1;
  uint64_t random = seed * 3 + sight;
  Generated made[MOST_KERNELS];
  char *source;
  size_t size;
  FILE *stream = open_memstream(&source, &size);
  print_helpers(stream, sight);
  for (size_t i = 0; i < count; i++) {
    made[i] = generate(&random, sight, (seed * 3 + sight) * MOST_KERNELS + i);
    print_kernel(stream, &made[i]);
  }
  EQUAL(fclose(stream), 0);
  cl_program program = built(own(source, OWN_HEAP), "-cl-std=CL3.0");
  for (size_t i = 0; i < count; i++) {
    fprintf(stderr, "launching %s\n", made[i].name);
    Data data = new_data(&made[i], random_next(&random) % 2);
    launch_in_a_row(&random, &made[i], new_kernel(program, made[i].name), &data);
    check_data(&data);
  }
}

POOL_TEST(kernels_that_see_only_ids) { check_program(SEES_IDS, 3); }

POOL_TEST(kernels_that_see_the_range) { check_program(SEES_RANGE, 2); }

POOL_TEST(kernels_that_see_groups) { check_program(SEES_GROUPS, MOST_KERNELS); }
