package org.clpool.worker.engine.device;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** Which extensions and OpenCL C features the pool carries. Whatever is not listed is absent. */
public final class Features {
  /** Extensions that only touch the kernel language, add build options, or add device queries. */
  private static final Pattern EXTENSIONS =
      Pattern.compile(
          String.join(
              "|",
              "cl_khr_(fp16|fp64|byte_addressable_store|3d_image_writes|depth_images|icd)",
              "cl_khr_(global|local)_int32_(base|extended)_atomics",
              "cl_khr_int64_(base|extended)_atomics",
              "cl_khr_(srgb_image_writes|select_fprounding_mode|extended_bit_ops|expect_assume)",
              "cl_khr_(extended_async_copies|async_work_group_copy_fence|integer_dot_product)",
              "cl_khr_(work_group_uniform_arithmetic|kernel_clock|device_uuid|pci_bus_info)",
              "cl_khr_(subgroups|subgroup_\\w+|il_program|suggested_local_work_size)",
              "cl_khr_spirv_(no_integer_wrap_decoration|linkonce_odr|extended_debug_info)",
              "cl_khr_(create_command_queue|image2d_from_buffer)",
              "cl_intel_(subgroups(_char|_short|_long)?|required_subgroup_size|spirv_subgroups)",
              "cl_intel_subgroup_(local_block_io|2d_block_io|extended_block_read|buffer_prefetch)",
              "cl_intel_subgroup_(split_)?matrix_multiply_accumulate(_tf32)?",
              "cl_intel_((spirv_)?media_block_io|split_work_group_barrier|global_float_atomics)",
              "cl_intel_(bfloat16|sigmoid|vec_len_hint|devicelib_assert|printf)",
              "cl_arm_(matrix_multiply|non_uniform_work_group_size|thread_limit_hint)",
              "cl_img_(bitwise_ops|dot_interleaved|matrix_multiply)",
              "cl_qcom_(dot_product8|subgroup_shuffle|reqd_sub_group_size|bitreverse)",
              "cles_khr_(int64|2d_image_array_writes)",
              "cl_ext_(float_atomics|cxx_for_opencl)",
              "cl_nv_(compiler_options|device_attribute_query|pragma_unroll)",
              "cl_amd_(device_attribute_query|fp64|media_ops2?|popcnt|printf|vec3)",
              "cl_intel_(device_attribute_query|bfloat16_conversions|dot_accumulate)",
              "cl_arm_(core_id|integer_dot_product_\\w+)",
              "cl_clang_storage_class_specifiers"));

  private static final Pattern LANGUAGE_FEATURES =
      Pattern.compile(
          String.join(
              "|",
              "__opencl_c_(3d_image_writes|images|read_write_images|fp16|fp64|int64)",
              "__opencl_c_atomic_(order|scope)_\\w+",
              "__opencl_c_(generic_address_space|program_scope_global_variables)",
              "__opencl_c_work_group_collective_functions",
              "__opencl_c_integer_dot_product_\\w+",
              "__opencl_c_ext_fp(16|32|64)_\\w+",
              "__opencl_c_(subgroups|intel_bfloat_\\w+)",
              "__opencl_c_kernel_clock_scope_(device|work_group|sub_group)"));

  /** Compilers define some of these without their device naming them. */
  private static final List<String> ABSENT_UNLESS_OFFERED =
      List.of(
          "CL_VERSION_3_1",
          "__opencl_c_pipes",
          "__opencl_c_device_enqueue",
          "__opencl_c_subgroups",
          "cl_khr_subgroups",
          "__opencl_subgroup_builtins",
          "cl_khr_subgroup_ballot",
          "cl_khr_subgroup_clustered_reduce",
          "cl_khr_subgroup_extended_types",
          "cl_khr_subgroup_non_uniform_arithmetic",
          "cl_khr_subgroup_non_uniform_vote",
          "cl_khr_subgroup_rotate",
          "cl_khr_subgroup_shuffle",
          "cl_khr_subgroup_shuffle_relative",
          "cl_intel_subgroups",
          "cl_intel_subgroups_char",
          "cl_intel_subgroups_short",
          "cl_intel_subgroups_long",
          "cl_khr_mipmap_image",
          "cl_khr_mipmap_image_writes",
          "cl_khr_gl_msaa_sharing",
          "cl_khr_gl_sharing",
          "cl_khr_image2d_from_buffer",
          "cl_khr_il_program",
          "cl_khr_spir");

  private Features() {}

  static boolean carriesExtension(String name) {
    return EXTENSIONS.matcher(name).matches();
  }

  static boolean carriesLanguageFeature(String name) {
    return LANGUAGE_FEATURES.matcher(name).matches() || carriesExtension(name);
  }

  /** The distinct words of a list such as CL_DEVICE_EXTENSIONS. */
  static List<String> words(String list) {
    return Arrays.stream(list.split("\\s+", -1)).filter(w -> !w.isEmpty()).distinct().toList();
  }

  /** The macros that a compiler must not define, given what its driver and the pool report. */
  static List<String> absentMacros(
      List<String> extensions, List<String> languageFeatures, Set<String> offered) {
    Set<String> absent = new LinkedHashSet<>(ABSENT_UNLESS_OFFERED);
    absent.addAll(extensions);
    absent.addAll(languageFeatures);
    absent.removeIf(offered::contains);
    absent.removeIf(name -> !name.matches("[A-Za-z_]\\w*"));
    return new ArrayList<>(absent);
  }

  /** The OpenCL C 3.0 features that a 2.x driver has, and that the pool carries. */
  static List<String> impliedByVersion2(int version, List<String> extensions, boolean images) {
    List<String> features =
        new ArrayList<>(
            List.of(
                "__opencl_c_int64",
                "__opencl_c_atomic_order_acq_rel",
                "__opencl_c_atomic_order_seq_cst",
                "__opencl_c_atomic_scope_device",
                "__opencl_c_atomic_scope_all_devices",
                "__opencl_c_generic_address_space",
                "__opencl_c_program_scope_global_variables",
                "__opencl_c_work_group_collective_functions"));
    if (images) {
      features.addAll(List.of("__opencl_c_images", "__opencl_c_read_write_images"));
    }
    if (extensions.contains("cl_khr_3d_image_writes")) {
      features.add("__opencl_c_3d_image_writes");
    }
    if (extensions.contains("cl_khr_subgroups") || version >= 210) {
      features.add("__opencl_c_subgroups");
    }
    if (extensions.contains("cl_khr_fp64")) {
      features.add("__opencl_c_fp64");
    }
    return features;
  }
}
