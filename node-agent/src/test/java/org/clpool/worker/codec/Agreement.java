package org.clpool.worker.codec;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.InvalidProtocolBufferException;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.clpool.proto.ToWorker;

/** Holds the shortcut to the generated parser. It is also Jazzer's target. */
public final class Agreement {
  private Agreement() {}

  public static void fuzzerTestOneInput(byte[] data) {
    check(data);
  }

  /** Returns whether the shortcut took the bytes. */
  static boolean check(byte[] bytes) {
    // The reader's array goes on after the message, with what an earlier one left there.
    byte[] longer = Arrays.copyOf(bytes, 2 * bytes.length);
    System.arraycopy(bytes, 0, longer, bytes.length, bytes.length);
    Incoming quick = Shortcut.decode(longer, bytes.length);
    if (quick == null) {
      return false;
    }
    String hex = HexFormat.of().formatHex(bytes);
    try {
      assertThat(contents(quick))
          .as(hex)
          .isEqualTo(contents(Incoming.of(ToWorker.parseFrom(bytes))));
    } catch (InvalidProtocolBufferException e) {
      throw new AssertionError("only the shortcut takes " + hex, e);
    }
    return true;
  }

  /** Records and arrays as lists, which can be compared. */
  private static Object contents(Object value) {
    if (value instanceof long[] numbers) {
      return Arrays.stream(numbers).boxed().toList();
    }
    if (value instanceof List<?> list) {
      return list.stream().map(Agreement::contents).toList();
    }
    if (!(value instanceof Record)) {
      return value;
    }
    List<Object> parts = new ArrayList<>(List.of(value.getClass()));
    for (RecordComponent component : value.getClass().getRecordComponents()) {
      try {
        parts.add(contents(component.getAccessor().invoke(value)));
      } catch (ReflectiveOperationException e) {
        throw new LinkageError(component.toString(), e);
      }
    }
    return parts;
  }
}
