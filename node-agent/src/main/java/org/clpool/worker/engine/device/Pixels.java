package org.clpool.worker.engine.device;

/** The sizes of the core specification's image formats. */
public final class Pixels {
  private Pixels() {}

  /** A pixel's bytes, or zero for a format that the pool does not carry. */
  public static int bytes(int channelOrder, int channelType) {
    int channels =
        switch (channelOrder) {
          case 0x10B0, 0x10B1, 0x10B8, 0x10B9, 0x10BD -> 1; // R, A, INTENSITY, LUMINANCE, DEPTH
          case 0x10B2, 0x10B3, 0x10BA -> 2; // RG, RA, Rx
          case 0x10B4, 0x10BB, 0x10BF -> 3; // RGB, RGx, sRGB
          case 0x10B5, 0x10B6, 0x10B7, 0x10BC, 0x10C3 -> 4; // RGBA, BGRA, ARGB, RGBx, ABGR
          case 0x10C0, 0x10C1, 0x10C2 -> 4; // sRGBx, sRGBA, sBGRA
          default -> 0;
        };
    if (channels == 0) {
      return 0;
    }
    return switch (channelType) {
      case 0x10D0, 0x10D2, 0x10D7, 0x10DA -> channels; // The 8-bit types.
      case 0x10D1, 0x10D3, 0x10D8, 0x10DB, 0x10DD -> 2 * channels; // 16-bit, HALF_FLOAT
      case 0x10D9, 0x10DC, 0x10DE -> 4 * channels; // 32-bit, FLOAT
      case 0x10D4, 0x10D5 -> 2; // UNORM_SHORT_565, UNORM_SHORT_555
      case 0x10D6, 0x10E0 -> 4; // UNORM_INT_101010, UNORM_INT_101010_2
      default -> 0;
    };
  }
}
