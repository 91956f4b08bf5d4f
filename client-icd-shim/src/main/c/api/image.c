/* Creating and describing images. */
#include <string.h>

#include "api/memory.h"
#include "util/sizes.h"

static size_t channel_count(cl_channel_order order) {
  switch (order) {
    case CL_R:
    case CL_A:
    case CL_INTENSITY:
    case CL_LUMINANCE:
    case CL_DEPTH:
      return 1;
    case CL_RG:
    case CL_RA:
    case CL_Rx:
      return 2;
    case CL_RGB:
    case CL_RGx:
    case CL_sRGB:
      return 3;
    case CL_RGBA:
    case CL_BGRA:
    case CL_ARGB:
    case CL_ABGR:
    case CL_RGBx:
    case CL_sRGBx:
    case CL_sRGBA:
    case CL_sBGRA:
      return 4;
    default:
      return 0;
  }
}

/* Zero for a format that does not exist. */
static size_t pixel_size_of(cl_image_format format) {
  size_t channels = channel_count(format.image_channel_order);
  bool is_rgb = format.image_channel_order == CL_RGB || format.image_channel_order == CL_RGBx;
  switch (format.image_channel_data_type) {
    case CL_SNORM_INT8:
    case CL_UNORM_INT8:
    case CL_SIGNED_INT8:
    case CL_UNSIGNED_INT8:
      return channels;
    case CL_SNORM_INT16:
    case CL_UNORM_INT16:
    case CL_SIGNED_INT16:
    case CL_UNSIGNED_INT16:
    case CL_HALF_FLOAT:
      return channels * 2;
    case CL_SIGNED_INT32:
    case CL_UNSIGNED_INT32:
    case CL_FLOAT:
      return channels * 4;
    case CL_UNORM_SHORT_565:
    case CL_UNORM_SHORT_555:
      return is_rgb ? 2 : 0;
    case CL_UNORM_INT_101010:
      return is_rgb ? 4 : 0;
    case CL_UNORM_INT_101010_2:
      return format.image_channel_order == CL_RGBA ? 4 : 0;
    default:
      return 0;
  }
}

static bool is_image_type(cl_mem_object_type type) {
  return type >= CL_MEM_OBJECT_IMAGE2D && type <= CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

static bool has_height(cl_mem_object_type type) {
  return type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY ||
         type == CL_MEM_OBJECT_IMAGE3D;
}

/* What a description comes to. */
typedef struct {
  cl_mem_object_type type;
  cl_image_format format;
  size_t pixel_size;
  size_t extent[3];
  size_t row_pitch;
  size_t slice_pitch;
  size_t size;
} layout;

static cl_int measure(const cl_image_desc *description, layout *image) {
  cl_mem_object_type type = image->type;
  image->extent[0] = description->image_width;
  image->extent[1] = has_height(type) ? description->image_height : 1;
  image->extent[2] = type == CL_MEM_OBJECT_IMAGE3D ? description->image_depth : 1;
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) image->extent[1] = description->image_array_size;
  if (type == CL_MEM_OBJECT_IMAGE2D_ARRAY) image->extent[2] = description->image_array_size;
  if (image->extent[0] == 0 || image->extent[1] == 0 || image->extent[2] == 0) {
    return REFUSE(CL_INVALID_IMAGE_DESCRIPTOR, "one of the image's dimensions is zero");
  }
  return CL_SUCCESS;
}

static cl_int lay_out(const cl_image_desc *description, bool has_host_pointer, layout *image) {
  size_t row_size = size_times(image->extent[0], image->pixel_size);
  size_t given_slice_pitch =
      image_type_has_slices(image->type) ? description->image_slice_pitch : 0;
  if (!has_host_pointer && !description->buffer &&
      (description->image_row_pitch != 0 || given_slice_pitch != 0)) {
    return REFUSE(CL_INVALID_IMAGE_DESCRIPTOR, "pitches go with a host pointer only");
  }
  bool has_pitch = has_host_pointer || (description->buffer && has_height(image->type));
  image->row_pitch =
      has_pitch && description->image_row_pitch ? description->image_row_pitch : row_size;
  size_t slice_size = size_times(image->row_pitch, has_height(image->type) ? image->extent[1] : 1);
  image->slice_pitch = given_slice_pitch ? given_slice_pitch : slice_size;
  if (image->row_pitch < row_size || image->row_pitch % image->pixel_size != 0 ||
      image->slice_pitch < slice_size || image->slice_pitch % image->row_pitch != 0) {
    return REFUSE(CL_INVALID_IMAGE_DESCRIPTOR, "pitches of %zu and %zu do not suit the image",
                  image->row_pitch, image->slice_pitch);
  }
  image->size = size_times(image->slice_pitch,
                           image->extent[image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? 1 : 2]);
  return CL_SUCCESS;
}

static size_t packed_size(const layout *image) {
  return size_times(size_times(image->extent[0], image->pixel_size),
                    size_times(image->extent[1], image->extent[2]));
}

static cl_int check_some_device_fits(cl_context context, const layout *image) {
  for (cl_uint i = 0; i < context->shown_count; i++) {
    if (device_fits_image(context->devices[i], image->type, image->extent)) return CL_SUCCESS;
  }
  return REFUSE(CL_INVALID_IMAGE_SIZE, "the image is too large for every device");
}

static cl_mem_flags access_of(cl_mem_flags flags) {
  if (flags & CL_MEM_KERNEL_READ_AND_WRITE) return CL_MEM_KERNEL_READ_AND_WRITE;
  return memory_kernel_access(flags);
}

/* Whether one of the context's first `count` devices has the format. */
static bool is_supported(cl_context context, cl_uint count, cl_mem_flags flags,
                         cl_mem_object_type type, cl_image_format format) {
  for (cl_uint i = 0; i < count; i++) {
    if (device_supports_format(context->devices[i], access_of(flags), type, format)) return true;
  }
  return false;
}

/* In pixels, for a 2D image over a buffer. Zero if no device has those. */
static size_t pitch_alignment(cl_context context) {
  return context_most(context, CL_DEVICE_IMAGE_PITCH_ALIGNMENT);
}

static cl_int check_description(cl_context context, const cl_image_desc *description) {
  if (!description || !is_image_type(description->image_type) || description->num_mip_levels != 0 ||
      description->num_samples != 0) {
    return REFUSE(CL_INVALID_IMAGE_DESCRIPTOR, "no image type, or mip levels or samples");
  }
  cl_mem buffer = description->buffer;
  bool is_2d_view = buffer && description->image_type == CL_MEM_OBJECT_IMAGE2D;
  if (is_2d_view && pitch_alignment(context) == 0) {
    return REFUSE(CL_INVALID_OPERATION, "no device makes 2D images from other objects");
  }
  if (is_2d_view || description->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
    if (buffer && object_is(buffer, &memory_kind) && !memory_is_image(buffer) &&
        buffer->context == context) {
      return CL_SUCCESS;
    }
    return REFUSE(CL_INVALID_IMAGE_DESCRIPTOR, "this image type needs a buffer of the context");
  }
  return buffer ? REFUSE(CL_INVALID_IMAGE_DESCRIPTOR, "this image type takes no buffer")
                : CL_SUCCESS;
}

static cl_int create_image(cl_context context, const cl_mem_properties *properties,
                           cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *description, void *host_pointer, cl_mem *created) {
  TRY(object_check(context, &context_kind));
  if (!context_most(context, CL_DEVICE_IMAGE_SUPPORT)) {
    return REFUSE(CL_INVALID_OPERATION, "no device has images");
  }
  TRY(check_memory_properties(properties));
  TRY(check_memory_flags(flags));
  if (!format || pixel_size_of(*format) == 0) {
    return REFUSE(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "no such image format");
  }
  TRY(check_description(context, description));
  cl_mem parent = description->buffer;
  cl_mem_flags given_flags = flags;
  if (parent) TRY(inherit_flags(parent, &flags));
  TRY(check_host_pointer(given_flags, host_pointer));
  layout image = {description->image_type, *format, pixel_size_of(*format), {0}, 0, 0, 0};
  TRY(measure(description, &image));
  TRY(check_some_device_fits(context, &image));
  TRY(lay_out(description, host_pointer != NULL, &image));
  if (parent && image.size > parent->size) {
    return REFUSE(CL_INVALID_IMAGE_DESCRIPTOR, "the image is larger than its buffer");
  }
  if (parent && has_height(image.type) &&
      description->image_row_pitch % size_max(1, pitch_alignment(context) * image.pixel_size) !=
          0) {
    return REFUSE(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                  "the rows must be %zu pixels apart, or a multiple", pitch_alignment(context));
  }
  if (!is_supported(context, context->shown_count, flags, image.type, image.format)) {
    return REFUSE(CL_IMAGE_FORMAT_NOT_SUPPORTED, "no device has order 0x%X with type 0x%X",
                  format->image_channel_order, format->image_channel_data_type);
  }
  if (image.size > PTRDIFF_MAX || packed_size(&image) > context_most_allocation(context, flags)) {
    return REFUSE(CL_MEM_OBJECT_ALLOCATION_FAILURE, "no device takes that many bytes at once");
  }

  cl_mem self = memory_new(context, image.type, flags ? flags : CL_MEM_READ_WRITE, parent, 0,
                           parent ? image.size : packed_size(&image));
  if (!self) return OUT_OF_MEMORY();
  self->has_property_list = properties != NULL;
  self->size = image.size;
  self->format = image.format;
  self->pixel_size = image.pixel_size;
  memcpy(self->extent, image.extent, sizeof self->extent);
  self->row_pitch = image.row_pitch;
  self->slice_pitch = image.slice_pitch;
  return contents_publish(self, host_pointer, created);
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                     const cl_image_desc *image_desc, void *host_ptr, cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_mem,
              create_image(context, NULL, flags, image_format, image_desc, host_ptr, &made));
}

cl_mem clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties,
                                   cl_mem_flags flags, const cl_image_format *image_format,
                                   const cl_image_desc *image_desc, void *host_ptr,
                                   cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_mem,
              create_image(context, properties, flags, image_format, image_desc, host_ptr, &made));
}

/* The calls of OpenCL 1.1 have no description, so they blame the size for it. */
static cl_mem create_without_description(cl_context context, cl_mem_flags flags,
                                         const cl_image_format *format, cl_image_desc description,
                                         void *host_pointer, cl_int *errcode_ret) {
  cl_mem created = NULL;
  cl_int status = create_image(context, NULL, flags, format, &description, host_pointer, &created);
  api_set_error(errcode_ret,
                status == CL_INVALID_IMAGE_DESCRIPTOR ? CL_INVALID_IMAGE_SIZE : status);
  return created;
}

cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                       size_t image_width, size_t image_height, size_t image_row_pitch,
                       void *host_ptr, cl_int *errcode_ret) {
  API_CALL();
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                               .image_width = image_width,
                               .image_height = image_height,
                               .image_row_pitch = image_row_pitch};
  return create_without_description(context, flags, image_format, description, host_ptr,
                                    errcode_ret);
}

cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                       size_t image_width, size_t image_height, size_t image_depth,
                       size_t image_row_pitch, size_t image_slice_pitch, void *host_ptr,
                       cl_int *errcode_ret) {
  API_CALL();
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE3D,
                               .image_width = image_width,
                               .image_height = image_height,
                               .image_depth = image_depth,
                               .image_row_pitch = image_row_pitch,
                               .image_slice_pitch = image_slice_pitch};
  return create_without_description(context, flags, image_format, description, host_ptr,
                                    errcode_ret);
}

/* The union of the devices' formats, as the specification asks. */
cl_int clGetSupportedImageFormats(cl_context context, cl_mem_flags flags,
                                  cl_mem_object_type image_type, cl_uint num_entries,
                                  cl_image_format *image_formats, cl_uint *num_image_formats) {
  API_CALL();
  TRY(object_check(context, &context_kind));
  TRY(check_memory_flags(flags & ~(cl_mem_flags)CL_MEM_KERNEL_READ_AND_WRITE));
  if (!is_image_type(image_type)) return REFUSE(CL_INVALID_VALUE, "no such image type");
  if (image_formats && num_entries == 0) return REFUSE(CL_INVALID_VALUE, "no room for an answer");
  cl_uint count = 0;
  for (cl_uint i = 0; i < context->shown_count; i++) {
    blob own = device_image_formats(context->devices[i], access_of(flags), image_type);
    cl_image_format format;
    for (size_t at = 0; at + sizeof format <= own.len; at += sizeof format) {
      memcpy(&format, own.data + at, sizeof format);
      if (pixel_size_of(format) == 0 || is_supported(context, i, flags, image_type, format))
        continue;
      if (image_formats && count < num_entries) image_formats[count] = format;
      count++;
    }
  }
  if (num_image_formats) *num_image_formats = count;
  return CL_SUCCESS;
}

static size_t array_size_of(cl_mem image) {
  if (image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY) return image->extent[1];
  return image->type == CL_MEM_OBJECT_IMAGE2D_ARRAY ? image->extent[2] : 0;
}

cl_int clGetImageInfo(cl_mem image, cl_image_info param_name, size_t param_value_size,
                      void *param_value, size_t *param_value_size_ret) {
  API_CALL();
  const info_query query = {param_value_size, param_value, param_value_size_ret};
  TRY(object_check(image, &memory_kind));
  if (!memory_is_image(image)) return REFUSE(CL_INVALID_MEM_OBJECT, "that is a buffer");
  switch (param_name) {
    case CL_IMAGE_FORMAT:
      return info_bytes(&query, &image->format, sizeof image->format);
    case CL_IMAGE_ELEMENT_SIZE:
      return INFO_VALUE(&query, size_t, image->pixel_size);
    case CL_IMAGE_ROW_PITCH:
      return INFO_VALUE(&query, size_t, image->row_pitch);
    case CL_IMAGE_SLICE_PITCH:
      return INFO_VALUE(&query, size_t,
                        image_type_has_slices(image->type) ? image->slice_pitch : 0);
    case CL_IMAGE_WIDTH:
      return INFO_VALUE(&query, size_t, image->extent[0]);
    case CL_IMAGE_HEIGHT:
      return INFO_VALUE(&query, size_t, has_height(image->type) ? image->extent[1] : 0);
    case CL_IMAGE_DEPTH:
      return INFO_VALUE(&query, size_t,
                        image->type == CL_MEM_OBJECT_IMAGE3D ? image->extent[2] : 0);
    case CL_IMAGE_ARRAY_SIZE:
      return INFO_VALUE(&query, size_t, array_size_of(image));
    case CL_IMAGE_BUFFER:
      return INFO_VALUE(&query, cl_mem, image->parent);
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES:
      return INFO_VALUE(&query, cl_uint, 0);
    default:
      return info_unknown(param_name);
  }
}
