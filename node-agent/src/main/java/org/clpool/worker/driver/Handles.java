package org.clpool.worker.driver;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jocl.NativePointerObject;

/** Gives JOCL a handle that a {@link DriverFunction} made. It has no public way to take one. */
final class Handles {
  private static final VarHandle POINTER = pointer();

  private Handles() {}

  /** Fills in a new {@code cl_program}, {@code cl_event} or the like. */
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
