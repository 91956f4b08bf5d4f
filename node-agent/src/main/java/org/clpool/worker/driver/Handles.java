package org.clpool.worker.driver;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jocl.NativePointerObject;
import org.jocl.Pointer;

/** Gives JOCL the handles and addresses of native code. */
final class Handles {
  private static final VarHandle POINTER = pointer();
  private static final Pointer NULL = new Pointer();

  private Handles() {}

  /** An offset from null, which JOCL's natives resolve with no call back into Java. */
  static Pointer at(long address) {
    return NULL.withByteOffset(address);
  }

  /** Fills in a new {@code cl_program}, {@code cl_event} or the like, which JOCL does not offer. */
  static <T extends NativePointerObject> T adopt(T empty, long handle) {
    POINTER.set((NativePointerObject) empty, handle);
    return empty;
  }

  private static VarHandle pointer() {
    try {
      return MethodHandles.privateLookupIn(NativePointerObject.class, MethodHandles.lookup())
          .findVarHandle(NativePointerObject.class, "nativePointer", long.class);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("this version of JOCL keeps its handles elsewhere", e);
    }
  }
}
