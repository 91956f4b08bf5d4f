package org.clpool.agent;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.clpool.proto.PrivateFiles;
import org.clpool.proto.UnsentUsage;
import org.clpool.proto.UsageSheet;
import org.clpool.proto.UserException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the usage that the broker may not have stored for the node's next agent. */
final class UsageFile implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(UsageFile.class);
  private static final long LAST_WRITE_SECONDS = 5;

  /** A slow disk holds up nothing, and only the newest state waits for it. */
  private final ExecutorService writer =
      new ThreadPoolExecutor(
          1,
          1,
          0,
          TimeUnit.SECONDS,
          new ArrayBlockingQueue<>(1),
          new DefaultThreadFactory("usage-file", true),
          new ThreadPoolExecutor.DiscardOldestPolicy());

  private final Path file;
  private List<UsageSheet> written = List.of();
  private boolean failing;

  UsageFile(Path stateDir) {
    file = stateDir.resolve("usage-v1");
  }

  /** Call it once, before {@link #save}. */
  List<UsageSheet> load() {
    try {
      if (Files.exists(file)) {
        written = UnsentUsage.parseFrom(Files.readAllBytes(file)).getSheetsList();
      }
    } catch (IOException e) {
      LOG.warn("ignoring {}, so `clpool usage` may lack some: {}", file, UserException.describe(e));
    }
    return written;
  }

  void save(List<UsageSheet> sheets) {
    writer.execute(() -> write(sheets));
  }

  @Override
  public void close() {
    writer.shutdown();
    try {
      writer.awaitTermination(LAST_WRITE_SECONDS, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void write(List<UsageSheet> sheets) {
    try {
      if (!sheets.equals(written)) {
        PrivateFiles.write(
            file, UnsentUsage.newBuilder().addAllSheets(sheets).build().toByteArray());
        written = sheets;
      }
      failing = false;
    } catch (IOException e) {
      if (!failing) {
        LOG.warn("cannot write {}: {}", file, UserException.describe(e));
      }
      failing = true;
    }
  }
}
