package org.clpool.cli.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.clpool.agent.cards.Gpu;
import org.clpool.agent.cards.Gpus;
import org.clpool.cli.topology.FakeHost;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GresTest {
  @TempDir Path root;

  @Test
  void eachLineGrantsOneGpusFiles() throws IOException {
    assertThat(Gres.configuration("n", Gpus.scan(FakeHost.mixed(root))))
        .filteredOn(line -> !line.startsWith("#"))
        .containsExactly(
            "NodeName=n Name=gpu MultipleFiles=/dev/nvidia2,/dev/dri/card2,/dev/dri/renderD128",
            "NodeName=n Name=gpu MultipleFiles=/dev/nvidia0,/dev/dri/card3,/dev/dri/renderD130",
            "NodeName=n Name=gpu MultipleFiles=/dev/nvidia1,/dev/dri/card1,/dev/dri/renderD129",
            "NodeName=n Name=gpu File=/dev/nvidia3",
            "NodeName=n Name=gpu MultipleFiles=/dev/dri/card10,/dev/dri/renderD131");
  }

  @Test
  void anIndexIsAPositionInSlurmsOwnList() throws IOException {
    List<Gpu> gpus = Gpus.scan(FakeHost.mixed(root));
    String listing =
        """
        slurmd: Gres Name=gpu Type=(null) Count=1 Index=3 ID=7696487 File=/dev/nvidia3 (null)
        slurmd: Gres Name=mps Type=(null) Count=100 Index=0 ID=7565421 File=/dev/nvidia0 (null)
        slurmd: Gres Name=gpu Type=a Count=1 Index=0 ID=7696487 File=/dev/nvidia0 Cores=0-3
        slurmd: Gres Name=gpu Type=b Count=1 Index=131 ID=7696487 File=/dev/kfd,/dev/dri/renderD131
        """;

    assertThat(Gres.cards("0,1,2", listing, gpus))
        .containsExactly(entry("1", "/dev/dri/card3"), entry("2", "/dev/dri/card10"));
    assertThatThrownBy(() -> Gres.cards("3", listing, gpus)).hasMessageContaining("no GPU 3");
  }
}
