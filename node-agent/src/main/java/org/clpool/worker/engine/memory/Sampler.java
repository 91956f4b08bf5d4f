package org.clpool.worker.engine.memory;

import org.clpool.proto.CreateSampler;
import org.clpool.worker.driver.NativeSampler;
import org.clpool.worker.engine.device.Device;
import org.jspecify.annotations.Nullable;

/** A sampler, which the first launch that uses it creates. */
public final class Sampler extends Resource {
  private final CreateSampler request;
  private @Nullable NativeSampler handle;

  public Sampler(Device device, CreateSampler request) {
    super(device);
    this.request = request;
  }

  public synchronized NativeSampler handle() {
    if (handle == null) {
      handle =
          device()
              .context()
              .createSampler(
                  request.getNormalized(), request.getAddressingMode(), request.getFilterMode());
    }
    return handle;
  }

  @Override
  protected synchronized void dispose() {
    if (handle != null) {
      handle.release();
    }
  }
}
