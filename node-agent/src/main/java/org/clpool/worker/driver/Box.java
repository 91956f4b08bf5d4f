package org.clpool.worker.driver;

import java.util.ArrayList;
import java.util.List;

/**
 * A box of elements: an image's pixels, or a buffer's bytes. In a buffer, {@code x} is the offset
 * of the first byte and the pitches place the others; an image has no pitches.
 */
public record Box(
    long x, long y, long z, long width, long height, long depth, long rowPitch, long slicePitch) {

  /** A plain range of a buffer. */
  public static Box range(long offset, long size) {
    return new Box(offset, 0, 0, size, 1, 1, 0, 0);
  }

  public long elements() {
    return width * height * depth;
  }

  public boolean isRow() {
    return height == 1 && depth == 1;
  }

  /** The same bytes of a buffer in the same order, as a plain range if they have no gaps. */
  public Box collapsed() {
    boolean rowsTouch = height == 1 || rowPitch == width;
    boolean slicesTouch = depth == 1 || slicePitch == width * height;
    return rowsTouch && slicesTouch ? range(x, elements()) : this;
  }

  /**
   * At most five boxes that hold, in order, {@code count} of the packed elements from number {@code
   * first} on.
   */
  public List<Box> pieces(long first, long count) {
    List<Box> pieces = new ArrayList<>(1);
    long slice = width * height;
    long end = first + count;
    for (long at = first; at < end; ) {
      long column = at % width;
      long row = at / width % height;
      long layer = at / slice;
      long left = end - at;
      Box piece;
      if (column != 0 || left < width) {
        piece = part(column, row, layer, Math.min(left, width - column), 1, 1);
      } else if (row != 0 || left < slice) {
        piece = part(0, row, layer, width, Math.min(left / width, height - row), 1);
      } else {
        piece = part(0, 0, layer, width, height, left / slice);
      }
      pieces.add(piece);
      at += piece.elements();
    }
    return pieces;
  }

  /** One slice of the box. */
  Box slice(long layer) {
    return part(0, 0, layer, width, height, 1);
  }

  /** Whether a driver takes this buffer box in one call. */
  boolean hasRegularPitches() {
    return depth == 1 || (slicePitch % rowPitch == 0 && slicePitch / rowPitch >= height);
  }

  long[] origin() {
    return new long[] {x, y, z};
  }

  long[] extent() {
    return new long[] {width, height, depth};
  }

  private Box part(long column, long row, long layer, long columns, long rows, long layers) {
    if (rowPitch == 0) {
      return new Box(x + column, y + row, z + layer, columns, rows, layers, 0, 0);
    }
    long offset = x + column + row * rowPitch + layer * slicePitch;
    return new Box(offset, 0, 0, columns, rows, layers, rowPitch, layers == 1 ? 0 : slicePitch);
  }
}
