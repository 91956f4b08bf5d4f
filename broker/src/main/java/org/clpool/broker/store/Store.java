package org.clpool.broker.store;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The pool's records by name, such as "tokens/ID". Calls block. */
public interface Store {
  /** The record whose presence says that the pool exists. */
  String KEYS = "keys";

  /**
   * One record's new value.
   *
   * @param value null deletes the record
   * @param durable whether it must outlive a power cut that comes right after the write
   */
  @SuppressWarnings("ArrayRecordComponent") // Changes are never compared.
  record Change(String name, byte @Nullable [] value, boolean durable) {}

  /** The record {@link #KEYS}, or null before the pool is made. */
  byte @Nullable [] keys() throws IOException;

  /** Writes a new pool's records, with {@link #KEYS} last, unless another broker was quicker. */
  void create(List<Change> records) throws IOException;

  Map<String, byte[]> load() throws IOException;

  /** Applies changes in order. After a failure, any of them may have been applied. */
  void apply(List<Change> changes) throws IOException;
}
