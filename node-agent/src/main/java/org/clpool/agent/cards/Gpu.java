package org.clpool.agent.cards;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.clpool.proto.PciAddress;
import org.jspecify.annotations.Nullable;

/**
 * A GPU and its device files, each of which its kernel drivers number in an order of their own.
 *
 * @param driver the kernel driver's name, or empty
 * @param nvidia /dev/nvidiaN
 * @param card /dev/dri/cardN
 * @param render /dev/dri/renderDN
 */
public record Gpu(
    PciAddress pci,
    String driver,
    @Nullable String nvidia,
    @Nullable String card,
    @Nullable String render) {

  public List<String> files() {
    return Stream.of(nvidia, card, render).filter(Objects::nonNull).toList();
  }
}
