package org.clpool.broker;

import com.google.protobuf.ByteString;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.access.Tenants;
import org.clpool.broker.access.Tokens;
import org.clpool.broker.store.Records;
import org.clpool.broker.store.Store;
import org.clpool.proto.PrivateFiles;
import org.clpool.proto.StoredAccess;
import org.clpool.proto.StoredBackup;
import org.clpool.proto.StoredToken;
import org.clpool.proto.Tenant;
import org.clpool.proto.UserException;

/** All the records of one pool, apart from any store. */
public final class Backup {
  /** Names become paths, so none may lead out of a directory. */
  private static final Pattern NAME = Pattern.compile("\\w[\\w.-]*(/\\w[\\w.-]*)?");

  private final Map<String, byte[]> records;
  private final PoolKeys keys;
  private final StoredAccess access;

  /** Refuses records from which no broker could start. */
  Backup(Map<String, byte[]> records) {
    this.records = records;
    keys = PoolKeys.parse(records.getOrDefault(Store.KEYS, new byte[0]));
    Records parsed = new Records(records);
    access =
        StoredAccess.newBuilder()
            .addAllTokens(parsed.all(Tokens.RECORDS, StoredToken.parser()))
            .addAllTenants(parsed.all(Tenants.RECORDS, Tenant.parser()))
            .build();
  }

  public static Backup read(Path file) {
    Map<String, byte[]> records = new TreeMap<>();
    try (InputStream packed = Files.newInputStream(file)) {
      try (InputStream in = new GZIPInputStream(packed)) {
        StoredBackup.parseFrom(in.readAllBytes())
            .getRecordsMap()
            .forEach((name, value) -> records.put(name, value.toByteArray()));
      } catch (IOException e) {
        throw notABackup(file, UserException.describe(e));
      }
    } catch (IOException e) {
      throw UserException.of("cannot read " + file, e);
    }
    if (!records.containsKey(Store.KEYS)
        || !records.keySet().stream().allMatch(NAME.asMatchPredicate())) {
      throw notABackup(file, "it holds no pool");
    }
    return new Backup(records);
  }

  /** Only the caller may read the file, as it holds the pool's keys. */
  public void write(Path file) {
    StoredBackup.Builder backup = StoredBackup.newBuilder();
    records.forEach((name, value) -> backup.putRecords(name, ByteString.copyFrom(value)));
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try {
      try (OutputStream out = new GZIPOutputStream(packed)) {
        backup.build().writeTo(out);
      }
      if (Files.exists(file) && !Files.isRegularFile(file)) {
        throw new IOException("it is not a plain file");
      }
      PrivateFiles.write(file, packed.toByteArray());
    } catch (IOException e) {
      throw UserException.of("cannot write " + file, e);
    }
  }

  public PoolKeys keys() {
    return keys;
  }

  /** Its tokens and tenants. */
  public StoredAccess access() {
    return access;
  }

  /** A copy that the caller may change. */
  Map<String, byte[]> records() {
    return new TreeMap<>(records);
  }

  boolean isSameAs(Backup other) {
    return records.keySet().equals(other.records.keySet())
        && records.keySet().stream()
            .allMatch(name -> Arrays.equals(records.get(name), other.records.get(name)));
  }

  private static UserException notABackup(Path file, String why) {
    return new UserException(
        file + " is damaged, or was not written by `clpool state backup` (" + why + ")");
  }
}
