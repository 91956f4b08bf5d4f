// Images of every type, and samplers.
#include "behaviour/harness.h"
#include "common/box.h"

enum { PIXEL = 4 };
static const cl_image_format rgba = {CL_RGBA, CL_UNSIGNED_INT8};

// `extent` is the region of the whole image: an array's layers follow its last dimension.
typedef struct {
  cl_mem_object_type type;
  size_t extent[3];
} Shape;

static const Shape shapes[] = {
    {CL_MEM_OBJECT_IMAGE1D, {37, 1, 1}},        {CL_MEM_OBJECT_IMAGE1D_ARRAY, {37, 5, 1}},
    {CL_MEM_OBJECT_IMAGE2D, {37, 11, 1}},       {CL_MEM_OBJECT_IMAGE2D, {1021, 517, 1}},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, {37, 11, 3}}, {CL_MEM_OBJECT_IMAGE3D, {131, 67, 41}}};

static size_t size_of(Shape shape) {
  return shape.extent[0] * shape.extent[1] * shape.extent[2] * PIXEL;
}

static Layout packed(Shape shape, const size_t origin[3]) {
  size_t row = shape.extent[0] * PIXEL;
  return (Layout){{origin[0] * PIXEL, origin[1], origin[2]}, row, row * shape.extent[1]};
}

// The slice pitch that the calls take. The layers of a 1D array are the model's rows.
static size_t slice_argument(Shape shape, Layout at) {
  if (shape.type == CL_MEM_OBJECT_IMAGE1D_ARRAY) return at.row_pitch;
  return shape.extent[2] > 1 ? at.slice_pitch : 0;
}

static cl_mem new_image(Shape shape, cl_mem_flags flags, void *host, Layout at) {
  bool row_array = shape.type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  cl_image_desc description = {.image_type = shape.type,
                               .image_width = shape.extent[0],
                               .image_height = shape.extent[1],
                               .image_depth = shape.extent[2],
                               .image_array_size = shape.extent[row_array ? 1 : 2],
                               .image_row_pitch = at.row_pitch,
                               .image_slice_pitch = slice_argument(shape, at)};
  return OWN(MAKE(clCreateImage, context, flags, &rgba, &description, host));
}

static cl_mem image_of(Shape shape, uint8_t *bytes) {
  return new_image(shape, CL_MEM_COPY_HOST_PTR, bytes, (Layout){0});
}

static uint8_t *pixels(cl_mem image, Shape shape) {
  uint8_t *bytes = zeros(size_of(shape));
  OK(clEnqueueReadImage(queue, image, CL_TRUE, XYZ(0, 0, 0), shape.extent, 0, 0, bytes, NO_EVENTS));
  return bytes;
}

// All but the image's outer pixels, and a layout with gaps for it on the host.
typedef struct {
  size_t origin[3], region[3], box[3];
  Layout at, host;
} Inside;

static Inside inside(Shape shape) {
  Inside in;
  for (int d = 0; d < 3; d++) {
    in.origin[d] = shape.extent[d] > 1;
    in.box[d] = in.region[d] = shape.extent[d] - 2 * in.origin[d];
  }
  in.box[0] *= PIXEL;
  in.at = packed(shape, in.origin);
  in.host = (Layout){{0}, in.box[0] + 12, (in.box[0] + 12) * (in.box[1] + 1)};
  return in;
}

TEST(every_type_is_written_and_read_with_odd_pitches) {
  for (size_t i = 0; i < COUNT(shapes); i++) {
    Inside in = inside(shapes[i]);
    uint8_t *expected = noise(size_of(shapes[i]));
    cl_mem image = image_of(shapes[i], expected);
    size_t size = layout_end(in.host, in.box);
    size_t slice = slice_argument(shapes[i], in.host);
    uint8_t *written = noise(size);
    OK(clEnqueueWriteImage(queue, image, CL_FALSE, in.origin, in.region, in.host.row_pitch, slice,
                           written, NO_EVENTS));
    box_copy(expected, in.at, written, in.host, in.box);
    uint8_t *read = noise(size);
    uint8_t *read_expected = copy_of(read, size);
    box_copy(read_expected, in.host, written, in.host, in.box);
    OK(clEnqueueReadImage(queue, image, CL_TRUE, in.origin, in.region, in.host.row_pitch, slice,
                          read, NO_EVENTS));
    SAME(read, read_expected, size);
    SAME(pixels(image, shapes[i]), expected, size_of(shapes[i]));
  }
}

TEST(every_type_starts_from_pitched_host_memory) {
  for (size_t i = 0; i < 2 * COUNT(shapes); i++) {
    Shape shape = shapes[i / 2];
    size_t box[3] = {shape.extent[0] * PIXEL, shape.extent[1], shape.extent[2]};
    Layout at = {{0}, box[0] + 20, (box[0] + 20) * (box[1] + 1)};
    uint8_t *host = noise(at.slice_pitch * box[2]);
    uint8_t *expected = zeros(size_of(shape));
    box_copy(expected, packed(shape, XYZ(0, 0, 0)), host, at, box);
    cl_mem image = new_image(shape, i % 2 ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR, host, at);
    SAME(pixels(image, shape), expected, size_of(shape));
  }
}

TEST(every_type_is_filled_and_copied) {
  for (size_t i = 0; i < COUNT(shapes); i++) {
    Inside in = inside(shapes[i]);
    size_t size = size_of(shapes[i]);
    uint8_t *first = noise(size);
    uint8_t *second = noise(size);
    cl_mem image = image_of(shapes[i], first);
    cl_mem other = image_of(shapes[i], second);
    cl_mem buffer = new_buffer(size + 8, NULL);
    Layout corner = packed(shapes[i], XYZ(0, 0, 0));

    OK(clEnqueueCopyImage(queue, image, other, XYZ(0, 0, 0), in.origin, in.region, NO_EVENTS));
    box_copy(second, in.at, first, corner, in.box);
    OK(clEnqueueCopyImageToBuffer(queue, other, buffer, XYZ(0, 0, 0), in.region, 8, NO_EVENTS));
    OK(clEnqueueCopyBufferToImage(queue, buffer, image, 8, in.origin, in.region, NO_EVENTS));
    box_copy(first, in.at, second, corner, in.box);
    OK(clEnqueueFillImage(queue, other, (cl_uint[]){7, 7, 7, 7}, XYZ(0, 0, 0), in.region,
                          NO_EVENTS));
    box_copy(second, corner, memset(zeros(in.box[0]), 7, in.box[0]), (Layout){0}, in.box);

    SAME(pixels(image, shapes[i]), first, size);
    SAME(pixels(other, shapes[i]), second, size);
  }
}

TEST(every_type_is_mapped) {
  for (size_t i = 0; i < COUNT(shapes); i++) {
    Inside in = inside(shapes[i]);
    size_t size = size_of(shapes[i]);
    uint8_t *expected = noise(size);
    cl_mem image = image_of(shapes[i], expected);
    Layout at = {0};
    uint8_t *mapped = MAKE(clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                           in.origin, in.region, &at.row_pitch, &at.slice_pitch, NO_EVENTS);
    if (shapes[i].type == CL_MEM_OBJECT_IMAGE1D_ARRAY) at.row_pitch = at.slice_pitch;
    uint8_t *seen = copy_of(expected, size);
    box_copy(seen, in.at, mapped, at, in.box);
    SAME(seen, expected, size);
    box_copy(expected, in.at, noise(size), in.at, in.box);
    box_copy(mapped, at, expected, in.at, in.box);
    OK(clEnqueueUnmapMemObject(queue, image, mapped, NO_EVENTS));
    SAME(pixels(image, shapes[i]), expected, size);
  }
}

TEST(a_map_lands_in_the_used_host_memory) {
  Shape shape = {CL_MEM_OBJECT_IMAGE2D, {10, 4, 1}};
  uint8_t *host = zeros(52 * 4);
  cl_mem image = new_image(shape, CL_MEM_USE_HOST_PTR, host, (Layout){.row_pitch = 52});
  OK(clEnqueueWriteImage(queue, image, CL_TRUE, XYZ(3, 2, 0), XYZ(1, 1, 1), 0, 0, "abcd",
                         NO_EVENTS));
  size_t pitch;
  uint8_t *mapped = MAKE(clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ, XYZ(3, 1, 0),
                         XYZ(2, 2, 1), &pitch, NULL, NO_EVENTS);
  EQUAL(mapped - host, 52 + 3 * PIXEL);
  EQUAL(pitch, 52);
  SAME(mapped + pitch, "abcd", 4);
  OK(clEnqueueUnmapMemObject(queue, image, mapped, NO_EVENTS));
}

TEST(kernels_write_and_sample_images) {
  Shape shape = {CL_MEM_OBJECT_IMAGE2D, {9, 5, 1}};
  cl_mem image = image_of(shape, noise(size_of(shape)));
  cl_kernel paint = stock_kernel("paint");
  SET_ARG(paint, 0, cl_mem, image);
  OK(clSetKernelArg(paint, 1, sizeof(cl_int2), (cl_int[]){8, 4}));
  OK(enqueue(queue, paint, 1, NO_EVENTS));

  const cl_addressing_mode modes[] = {CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP};
  const cl_uint expected[][4] = {{1, 2, 3, 4}, {0, 0, 0, 0}};
  for (size_t i = 0; i < COUNT(modes); i++) {
    cl_mem out = new_buffer(16, noise(16));
    cl_sampler sampler = OWN(MAKE(clCreateSampler, context, CL_FALSE, modes[i], CL_FILTER_NEAREST));
    cl_kernel sample = stock_kernel("sample");
    SET_ARG(sample, 0, cl_mem, out);
    SET_ARG(sample, 1, cl_mem, image);
    SET_ARG(sample, 2, cl_sampler, sampler);
    OK(clSetKernelArg(sample, 3, sizeof(cl_int2), (cl_int[]){50, 50}));
    OK(enqueue(queue, sample, 1, NO_EVENTS));
    SAME(contents(out), expected[i], 16);
  }
}

TEST(an_image_over_a_buffer_shares_its_bytes) {
  cl_mem buffer = new_buffer(256, NULL);
  cl_image_desc description = {
      .image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 64, .buffer = buffer};
  cl_mem image = OWN(MAKE(clCreateImage, context, 0, &rgba, &description, NULL));
  OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 5 * PIXEL, 4, "\1\2\3\4", NO_EVENTS));
  cl_mem out = new_buffer(16, NULL);
  cl_kernel texel = stock_kernel("texel");
  SET_ARG(texel, 0, cl_mem, out);
  SET_ARG(texel, 1, cl_mem, image);
  OK(enqueue(queue, texel, 1, NO_EVENTS));
  SAME(contents(out), ((cl_uint[]){1, 2, 3, 4}), 16);
  OK(clEnqueueWriteImage(queue, image, CL_TRUE, XYZ(2, 0, 0), XYZ(1, 1, 1), 0, 0, "abcd",
                         NO_EVENTS));
  SAME(contents(buffer) + 2 * PIXEL, "abcd", 4);
}

TEST(every_listed_format_keeps_its_bytes) {
  cl_image_format formats[512];
  cl_uint count;
  OK(clGetSupportedImageFormats(context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, COUNT(formats),
                                formats, &count));
  CHECK(count > 10 && count <= COUNT(formats));
  for (cl_uint i = 0; i < count; i++) {
    cl_mem image = OWN(MAKE(clCreateImage2D, context, 0, &formats[i], 7, 3, 0, NULL));
    size_t size = 21 * INFO(size_t, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
    uint8_t *written = noise(size);
    uint8_t *read = zeros(size);
    OK(clEnqueueWriteImage(queue, image, CL_FALSE, XYZ(0, 0, 0), XYZ(7, 3, 1), 0, 0, written,
                           NO_EVENTS));
    OK(clEnqueueReadImage(queue, image, CL_TRUE, XYZ(0, 0, 0), XYZ(7, 3, 1), 0, 0, read,
                          NO_EVENTS));
    SAME(read, written, size);
  }
}

POOL_TEST(a_2d_image_and_its_buffer_are_the_same_bytes) {
  size_t alignment = INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_IMAGE_PITCH_ALIGNMENT);
  size_t step = (alignment ? alignment : 1) * PIXEL;
  size_t pitch = (10 * PIXEL / step + 1) * step;
  uint8_t *wanted = noise(pitch * 6);
  cl_mem buffer = new_buffer(pitch * 6, wanted);
  cl_image_desc over = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                        .image_width = 10,
                        .image_height = 6,
                        .image_row_pitch = pitch,
                        .buffer = buffer};
  if (alignment == 0) {
    REFUSED(CL_INVALID_OPERATION, clCreateImage, context, 0, &rgba, &over, NULL);
    return;
  }
  cl_mem image = OWN(MAKE(clCreateImage, context, 0, &rgba, &over, NULL));
  EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_ROW_PITCH), pitch);
  over.image_height++;
  REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, clCreateImage, context, 0, &rgba, &over, NULL);

  // A kernel, a fill, a write and a copy each change a part of it.
  cl_kernel paint = stock_kernel("paint");
  SET_ARG(paint, 0, cl_mem, image);
  OK(clSetKernelArg(paint, 1, sizeof(cl_int2), (cl_int[]){9, 5}));
  OK(enqueue(queue, paint, 1, NO_EVENTS));
  memcpy(wanted + 5 * pitch + 9 * PIXEL, "\1\2\3\4", PIXEL);
  OK(clEnqueueFillImage(queue, image, (cl_uint[]){7, 7, 7, 7}, XYZ(0, 1, 0), XYZ(2, 2, 1),
                        NO_EVENTS));
  Shape block = {CL_MEM_OBJECT_IMAGE2D, {2, 2, 1}};
  uint8_t *fresh = noise(size_of(block));
  OK(clEnqueueWriteImage(queue, image, CL_TRUE, XYZ(3, 1, 0), block.extent, 0, 0, fresh,
                         NO_EVENTS));
  OK(clEnqueueCopyImage(queue, image_of(block, fresh), image, XYZ(0, 0, 0), XYZ(6, 1, 0),
                        block.extent, NO_EVENTS));
  for (size_t y = 0; y < 2; y++) {
    uint8_t *row = wanted + (y + 1) * pitch;
    memset(row, 7, 2 * PIXEL);
    memcpy(row + 3 * PIXEL, fresh + y * 2 * PIXEL, 2 * PIXEL);
    memcpy(row + 6 * PIXEL, fresh + y * 2 * PIXEL, 2 * PIXEL);
  }
  SAME(contents(buffer), wanted, pitch * 6);

  cl_mem packed_copy = new_buffer(size_of(block), NULL);
  OK(clEnqueueCopyImageToBuffer(queue, image, packed_copy, XYZ(6, 1, 0), block.extent, 0,
                                NO_EVENTS));
  SAME(contents(packed_copy), fresh, size_of(block));
  size_t mapped_pitch = 0;
  uint8_t *mapped = MAKE(clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ, XYZ(3, 1, 0),
                         block.extent, &mapped_pitch, NULL, NO_EVENTS);
  SAME(mapped + mapped_pitch, fresh + 2 * PIXEL, 2 * PIXEL);
  OK(clEnqueueUnmapMemObject(queue, image, mapped, NO_EVENTS));
}
