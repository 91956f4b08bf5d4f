package org.clpool.worker.engine.device;

import java.nio.ByteBuffer;
import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.os.Native;

/** Finds out whether a driver works on a CL_MEM_USE_HOST_PTR buffer's own memory or on a copy. */
final class CoherenceCheck {
  private static final int BYTES = 256 << 10;
  private static final int HALF = BYTES / 2;

  private CoherenceCheck() {}

  static boolean passes(Device device) {
    long pages = Native.map(-1, device.pageOffset() + BYTES);
    if (pages == 0) {
      return false;
    }
    try {
      NativeQueue queue = device.borrowQueue();
      try {
        return worksInPlace(device, queue, pages + device.pageOffset());
      } finally {
        device.giveBack(queue);
      }
    } finally {
      Native.unmap(pages, device.pageOffset() + BYTES);
    }
  }

  private static boolean worksInPlace(Device device, NativeQueue queue, long address) {
    ByteBuffer host = Native.view(address, BYTES);
    NativeMemory buffer = device.context().createBuffer(Cl.MEM_USE_HOST_PTR, BYTES, address);
    try {
      // Twice, because a driver may take its copy at the first use.
      for (int mark = 1; mark <= 2; mark++) {
        host.putInt(0, mark);
        queue.copyBuffer(buffer, Box.range(0, HALF), buffer, Box.range(HALF, HALF), null);
        queue.finish();
        if (host.getInt(HALF) != mark) {
          return false;
        }
      }
      return true;
    } finally {
      buffer.release();
    }
  }
}
