package org.clpool.broker;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.clpool.broker.store.Store;
import org.jspecify.annotations.Nullable;

/** A store with no disk, which can be made to fail. */
public final class MemoryStore implements Store {
  public final Map<String, byte[]> records = new TreeMap<>();
  public boolean full;

  @Override
  public byte @Nullable [] keys() {
    return records.get(KEYS);
  }

  @Override
  public void create(List<Change> first) throws IOException {
    apply(first);
  }

  @Override
  public Map<String, byte[]> load() {
    return new TreeMap<>(records);
  }

  @Override
  public void apply(List<Change> changes) throws IOException {
    if (full) {
      throw new IOException("No space left on device");
    }
    changes.forEach(change -> records.compute(change.name(), (name, old) -> change.value()));
  }
}
