package org.clpool.broker;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Real etcd members on loopback. */
final class EtcdCluster implements AutoCloseable {
  final List<URI> endpoints;
  private final List<Process> members = new ArrayList<>();

  EtcdCluster(Path root, int size) throws IOException {
    List<URI> urls = freeUrls(2 * size);
    endpoints = urls.subList(0, size);
    List<URI> peers = urls.subList(size, 2 * size);
    String cluster =
        IntStream.range(0, size)
            .mapToObj(i -> "m" + i + "=" + peers.get(i))
            .collect(Collectors.joining(","));
    Path directory = Files.createTempDirectory(root, "etcd");
    for (int i = 0; i < size; i++) {
      members.add(
          new ProcessBuilder(
                  "etcd",
                  "--name=m" + i,
                  "--initial-cluster=" + cluster,
                  "--listen-peer-urls=" + peers.get(i),
                  "--initial-advertise-peer-urls=" + peers.get(i),
                  "--listen-client-urls=" + endpoints.get(i),
                  "--advertise-client-urls=" + endpoints.get(i))
              .directory(directory.toFile())
              .redirectErrorStream(true)
              .redirectOutput(directory.resolve("log" + i).toFile())
              .start());
    }
  }

  void signal(int member, String name) throws IOException {
    String command = "kill -s " + name + " " + members.get(member).pid();
    assertThat(new ProcessBuilder("sh", "-c", command).start().onExit().join().exitValue())
        .isZero();
  }

  @Override
  public void close() {
    members.forEach(member -> member.destroyForcibly().onExit().join());
  }

  private static List<URI> freeUrls(int count) throws IOException {
    if (count == 0) {
      return new ArrayList<>();
    }
    // Held open meanwhile, so that the ports differ.
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      List<URI> urls = freeUrls(count - 1);
      urls.add(URI.create("http://127.0.0.1:" + socket.getLocalPort()));
      return urls;
    }
  }
}
