package org.clpool.worker.driver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.jocl.CL;
import org.jocl.cl_mem;
import org.junit.jupiter.api.Test;

/** Calls the machine's own driver. */
class DriverFunctionTest {
  private final NativeDevice device = NativeDevice.all().get(0);

  @Test
  void whatItCreatesIsAnObjectOfJocls() {
    NativeContext context = new NativeContext(device);
    DriverFunction create = DriverFunction.ofLoader("clCreateBufferWithProperties");
    long handle = context.handle.getNativePointer();
    cl_mem buffer = Handles.adopt(new cl_mem(), create.create(handle, 0, 0, 24, 0));
    assertThat(
            Answer.of((n, v, r) -> CL.clGetMemObjectInfo(buffer, CL.CL_MEM_SIZE, n, v, r)).number())
        .isEqualTo(24);
    assertThatThrownBy(() -> create.create(handle, 0, 0, 0, 0))
        .hasMessageContaining("clCreateBufferWithProperties with CL_INVALID_BUFFER_SIZE");
    CL.clReleaseMemObject(buffer);
    context.release();
  }

  @Test
  void aMissingFunctionIsAnErrorThatNamesIt() {
    DriverFunction missing = DriverFunction.ofExtension(device.platform, "clNoSuchFunctionEXT");
    assertThat(missing.exists()).isFalse();
    assertThatThrownBy(missing::call).hasMessageContaining("has no clNoSuchFunctionEXT");
    assertThat(DriverFunction.ofExtension(device.platform, "clIcdGetPlatformIDsKHR").exists())
        .isTrue();
  }
}
