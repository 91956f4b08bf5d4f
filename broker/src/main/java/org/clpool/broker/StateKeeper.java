package org.clpool.broker;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.access.Tokens;
import org.clpool.broker.store.DirectoryStore;
import org.clpool.broker.store.EtcdConfig;
import org.clpool.broker.store.EtcdStore;
import org.clpool.broker.store.Records;
import org.clpool.broker.store.Store;
import org.clpool.proto.Macs;
import org.clpool.proto.PrivateFiles;
import org.clpool.proto.Role;
import org.clpool.proto.StoredTerm;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/** Reads and writes a pool's whole state from outside its broker. Throws {@link UserException}. */
public final class StateKeeper implements AutoCloseable {
  /**
   * Nodes tell an ended job's lease from a new one by its term. A backup's may be long out of date,
   * so a restored pool goes on from a term that the pool is not likely to have reached.
   */
  private static final long SKIPPED_TERMS = 10_000;

  private static final int READ_ATTEMPTS = 20;

  /** So many are written between two renewals of the lead. */
  private static final int RECORDS_PER_STEP = 32;

  private final Path root;
  private final Store store;
  private final String place;

  /** Takes the options that the broker has, or is to have. */
  public StateKeeper(Path stateDir, @Nullable EtcdConfig etcd) {
    root = stateDir;
    store =
        etcd == null ? new DirectoryStore(StateDirectory.records(stateDir)) : new EtcdStore(etcd);
    place = etcd == null ? stateDir.toString() : "etcd, under " + etcd.prefix();
  }

  /** Where the records are, for people. */
  public String place() {
    return place;
  }

  /** A broker may run meanwhile: it replaces each record in one step. */
  public Backup read() {
    try {
      if (store.keys() == null) {
        throw new UserException(
            "there is no pool in "
                + place
                + ". Give the --state-dir and --etcd that its broker has");
      }
      return new Backup(load());
    } catch (IOException e) {
      throw UserException.of("cannot read the state in " + place, e);
    }
  }

  /** Returns false, with nothing changed, if a broker runs on this state. */
  public boolean restore(Backup backup) {
    try (StateDirectory directory = tryToLock()) {
      if (directory == null || !takeLead()) {
        return false;
      }
      Map<String, byte[]> old = requireRoomFor(backup, directory);
      Map<String, byte[]> records = backup.records();
      for (var token : backup.access().getTokensList()) {
        // It may have been used since.
        if (token.getInfo().getRole() == Role.ROLE_INVITATION) {
          records.remove(Tokens.RECORDS + token.getInfo().getId());
        }
      }
      if (old.containsKey(Store.KEYS)) {
        // Jobs outlive their broker, so the newer word on them, their nodes and their usage stands.
        records.keySet().removeIf(name -> name.startsWith("jobs/"));
        old.keySet().stream()
            .filter(name -> name.matches("(jobs|nodes|usage)/.*"))
            .forEach(name -> records.put(name, old.get(name)));
      }
      long term = Math.max(term(old), term(records) + SKIPPED_TERMS);
      records.put(Broker.TERM, StoredTerm.newBuilder().setNumber(term).build().toByteArray());
      replace(old, records, directory);
      return true;
    } catch (IOException e) {
      throw UserException.of("cannot write the state in " + place, e);
    } finally {
      resign();
    }
  }

  /**
   * The other has the same state directory. The records leave here once they are read back there.
   */
  public void moveTo(StateKeeper other) {
    try (StateDirectory directory = tryToLock()) {
      if (directory == null || !takeLead() || !other.takeLead()) {
        throw new UserException(
            "a broker runs on this state. Stop all the pool's brokers first; programs go on");
      }
      Backup state = read();
      Map<String, byte[]> old = other.requireRoomFor(state, directory);
      if (old.containsKey(Store.KEYS) && term(old) > term(state.records())) {
        throw new UserException(
            "the state in " + other.place + " is newer than that in " + place + ", so it stays");
      }
      other.replace(old, state.records(), directory);
      if (!state.isSameAs(other.read())) {
        throw new IOException("it reads back differently");
      }
      // The keys first, so that what an interruption leaves is no pool.
      write(List.of(new Store.Change(Store.KEYS, null, true)));
      replace(load(), Map.of(), directory);
    } catch (IOException e) {
      throw UserException.of("cannot move the state to " + other.place, e);
    } finally {
      resign();
      other.resign();
    }
  }

  @Override
  public void close() {
    if (store instanceof EtcdStore etcd) {
      etcd.close();
    }
  }

  /** Null if a broker has the directory. A new lock must not keep that broker's user out. */
  private @Nullable StateDirectory tryToLock() throws IOException {
    StateDirectory directory = StateDirectory.tryToOpen(root);
    if (directory != null) {
      directory.giveToItsOwner();
    }
    return directory;
  }

  private boolean takeLead() throws IOException {
    return !(store instanceof EtcdStore etcd) || etcd.tryToLead("clpool state");
  }

  private void resign() {
    if (store instanceof EtcdStore etcd) {
      etcd.resign();
    }
  }

  /** The records that are here now. Another pool's are never overwritten. */
  private Map<String, byte[]> requireRoomFor(Backup state, StateDirectory directory)
      throws IOException {
    byte[] keys = store.keys();
    if (directory.isOfAnotherPool(state.keys()) || (keys != null && areOfAnother(keys, state))) {
      throw new UserException(
          (directory.isOfAnotherPool(state.keys()) ? root : place)
              + " holds another pool. Move that away first, or choose another place");
    }
    return store instanceof EtcdStore || Files.exists(StateDirectory.records(root))
        ? load()
        : Map.of();
  }

  private static boolean areOfAnother(byte[] keys, Backup state) {
    try {
      return !Macs.equal(
          PoolKeys.parse(keys).authority().fingerprint(), state.keys().authority().fingerprint());
    } catch (UserException damaged) {
      return false;
    }
  }

  /** The keys come last, so that no broker starts on a part of a new pool. */
  private void replace(Map<String, byte[]> old, Map<String, byte[]> next, StateDirectory directory)
      throws IOException {
    List<Store.Change> changes = new ArrayList<>();
    old.keySet().stream()
        .filter(name -> !next.containsKey(name))
        .forEach(name -> changes.add(new Store.Change(name, null, true)));
    next.forEach((name, value) -> changes.add(new Store.Change(name, value, true)));
    changes.sort(Comparator.comparing(change -> change.name().equals(Store.KEYS)));
    try {
      if (store instanceof DirectoryStore) {
        PrivateFiles.directory(StateDirectory.records(root));
      }
      write(changes);
    } finally {
      directory.giveToItsOwner();
    }
  }

  private void write(List<Store.Change> changes) throws IOException {
    for (int from = 0; from < changes.size(); from += RECORDS_PER_STEP) {
      if (store instanceof EtcdStore etcd && !etcd.renew()) {
        throw new IOException("a broker has taken the lead");
      }
      store.apply(changes.subList(from, Math.min(from + RECORDS_PER_STEP, changes.size())));
    }
  }

  /** A running broker may delete a file between its listing and its reading. */
  private Map<String, byte[]> load() throws IOException {
    for (int attempt = 1; ; attempt++) {
      IOException failure;
      try {
        return store.load();
      } catch (NoSuchFileException e) {
        failure = e;
      } catch (UncheckedIOException e) {
        failure = new IOException(UserException.describe(e), e);
      }
      if (attempt == READ_ATTEMPTS) {
        throw failure;
      }
    }
  }

  private static long term(Map<String, byte[]> records) {
    return new Records(records)
        .intact(Broker.TERM, StoredTerm.parser()).stream().mapToLong(StoredTerm::getNumber).sum();
  }
}
