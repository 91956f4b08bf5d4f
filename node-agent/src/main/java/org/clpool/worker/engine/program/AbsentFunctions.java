package org.clpool.worker.engine.program;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.clpool.proto.KernelInfo;
import org.clpool.proto.Parameter;

/**
 * Hides the built-in functions of pipes and device-side enqueue, which the pool reports as absent,
 * and those of sub-groups on a device that reports none. A macro gives each name a prefix, so a
 * call finds only what the program itself defines under that name. The prefix is taken off again in
 * all that the program is told.
 */
final class AbsentFunctions {
  private static final String PREFIX = "clpool_absent_";
  private static final String WIDTHS = ",2,4,8,16";
  private static final String SCANS = "reduce,scan_exclusive,scan_inclusive";
  private static final String OPERATIONS =
      "add,mul,min,max,and,or,xor,logical_and,logical_or,logical_xor";

  private static final List<String> NAMES = new ArrayList<>();
  private static final Set<String> OF_SUB_GROUPS;

  static {
    add("get_", "max_sub_group_size,num_sub_groups,enqueued_num_sub_groups");
    add("get_sub_group_", "size,id,local_id,eq_mask,ge_mask,gt_mask,le_mask,lt_mask");
    add("sub_group_", "all,any,barrier,broadcast,broadcast_first,elect,inverse_ballot");
    add("sub_group_", "rotate,clustered_rotate");
    add("sub_group_ballot", ",_bit_count,_bit_extract,_find_lsb,_find_msb");
    add("sub_group_ballot_", "exclusive_scan,inclusive_scan");
    add("sub_group_non_uniform_", "all,all_equal,any,broadcast");
    add("sub_group_non_uniform_", SCANS, "_", OPERATIONS);
    add("sub_group_clustered_reduce_", OPERATIONS);
    add(",intel_", "sub_group_", SCANS, "_", "add,min,max");
    add(",intel_", "sub_group_shuffle", ",_down,_up,_xor");
    add("intel_sub_group_broadcast");
    add("intel_sub_group_block_", "read,write", ",_uc,_us,_ui,_ul", WIDTHS);
    OF_SUB_GROUPS = Set.copyOf(NAMES);
    add("read,write", "_pipe");
    add(",work_group_,sub_group_", "reserve_,commit_", "read,write", "_pipe");
    add("get_pipe_num_packets,get_pipe_max_packets,is_valid_reserve_id");
    add("enqueue_kernel,enqueue_marker,get_default_queue,ndrange_1D,ndrange_2D,ndrange_3D");
    add("get_kernel_", "work_group_size,preferred_work_group_size_multiple");
    add("get_kernel_", "sub_group_count,max_sub_group_size", "_for_ndrange");
    add("retain,release,create_user,is_valid", "_event");
    add("set_user_event_status,capture_event_profiling_info");
  }

  /** The name after #define, #undef, #ifdef, #ifndef or defined. */
  private static final Pattern AS_MACRO = Pattern.compile("def(?:ined?)?[\\s(]++(\\w++)");

  private AbsentFunctions() {}

  /** Adds each name that takes one choice, of those between commas, from each part. */
  private static void add(String... parts) {
    List<String> names = List.of("");
    for (String part : parts) {
      List<String> choices = List.of(part.split(",", -1));
      names = names.stream().flatMap(start -> choices.stream().map(start::concat)).toList();
    }
    NAMES.addAll(names);
  }

  /** The lines to put before a source. A name that it treats as a macro is left to it. */
  static String hideIn(String source, BuildOptions options, boolean hasSubGroups) {
    Set<String> macros =
        AS_MACRO.matcher(source).results().map(found -> found.group(1)).collect(Collectors.toSet());
    StringBuilder lines = new StringBuilder();
    for (String name : NAMES) {
      if (hasSubGroups && OF_SUB_GROUPS.contains(name) && !options.names(PREFIX + name)) {
        continue;
      }
      lines.append("#undef ").append(name).append('\n');
      if (options.names(PREFIX + name) || !macros.contains(name)) {
        lines.append("#define ").append(name).append(' ').append(PREFIX).append(name).append('\n');
      }
    }
    return lines.toString();
  }

  /** The name for a -D option, which must not disturb the driver's own header. */
  static String forOption(String macro) {
    return NAMES.contains(macro) ? PREFIX + macro : macro;
  }

  static ByteString asWritten(ByteString text) {
    return ByteString.copyFrom(text.toString(ISO_8859_1).replace(PREFIX, ""), ISO_8859_1);
  }

  static KernelInfo asWritten(KernelInfo kernel) {
    KernelInfo.Builder written = kernel.toBuilder().setName(asWritten(kernel.getName()));
    for (Parameter.Builder parameter : written.getParametersBuilderList()) {
      parameter.setName(asWritten(parameter.getName()));
      parameter.setTypeName(asWritten(parameter.getTypeName()));
    }
    return written.build();
  }
}
