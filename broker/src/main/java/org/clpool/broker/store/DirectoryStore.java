package org.clpool.broker.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.clpool.proto.PrivateFiles;
import org.jspecify.annotations.Nullable;

/** A lone broker's records, one file each. The caller keeps other brokers out. */
public record DirectoryStore(Path root) implements Store {

  @Override
  public byte @Nullable [] keys() throws IOException {
    return Files.notExists(root.resolve(KEYS)) ? null : Files.readAllBytes(root.resolve(KEYS));
  }

  @Override
  public void create(List<Change> records) throws IOException {
    PrivateFiles.directory(root);
    apply(records);
  }

  @Override
  public Map<String, byte[]> load() throws IOException {
    Map<String, byte[]> records = new TreeMap<>();
    try (Stream<Path> files = Files.walk(root, 2)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        // A dot starts the name of a draft that a crash left.
        if (!String.valueOf(file.getFileName()).startsWith(".")) {
          records.put(root.relativize(file).toString(), Files.readAllBytes(file));
        }
      }
    }
    return records;
  }

  @Override
  public void apply(List<Change> changes) throws IOException {
    for (Change change : changes) {
      Path file = root.resolve(change.name());
      byte[] value = change.value();
      if (value != null) {
        PrivateFiles.directory(PrivateFiles.parent(file));
        PrivateFiles.write(file, value, change.durable());
      } else if (Files.deleteIfExists(file) && change.durable()) {
        PrivateFiles.sync(PrivateFiles.parent(file));
      }
    }
  }
}
