package org.clpool.broker;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileOwnerAttributeView;
import java.nio.file.attribute.UserPrincipal;
import java.util.Base64;
import java.util.stream.Stream;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.access.Tokens;
import org.clpool.proto.Macs;
import org.clpool.proto.PrivateFiles;
import org.clpool.proto.Role;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A broker's directory, locked against a second broker while this is open. */
final class StateDirectory implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(StateDirectory.class);

  private final Path root;
  private final FileChannel lock;

  private StateDirectory(Path root, FileChannel lock) {
    this.root = root;
    this.lock = lock;
  }

  static StateDirectory open(Path root) throws IOException {
    StateDirectory directory = tryToOpen(root);
    if (directory == null) {
      throw new UserException(
          "another broker uses " + root + ". Stop it, or choose another --state-dir");
    }
    return directory;
  }

  /** Null if a broker has it. */
  static @Nullable StateDirectory tryToOpen(Path root) throws IOException {
    PrivateFiles.directory(root);
    FileChannel lock =
        FileChannel.open(
            root.resolve("broker.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    if (!tryLock(lock)) {
      lock.close();
      return null;
    }
    return new StateDirectory(root, lock);
  }

  /** Where a lone broker keeps its records. */
  static Path records(Path root) {
    return root.resolve("pool");
  }

  Path tokenFile(Role role) {
    return root.resolve(Tokens.word(role) + ".token");
  }

  /** On the first start with this pool, writes its three tokens and its authority's certificate. */
  void publish(PoolKeys keys) throws IOException {
    if (Files.exists(certificate()) && !isOfAnotherPool(keys)) {
      return;
    }
    requireNoPool();
    for (Role role : PoolKeys.ROLES) {
      write(role, keys.firstToken(role));
    }
    PrivateFiles.write(certificate(), pem(keys.authority().certificateDer()));
    LOG.info("wrote agent.token, client.token and admin.token to {}", root);
  }

  /** Refuses a directory that has served a pool. */
  void requireNoPool() {
    if (Files.exists(certificate())) {
      throw new UserException(
          root
              + " holds the tokens of another pool. Give the --etcd that it was used with, or"
              + " none if it had none, or choose a new --state-dir");
    }
  }

  boolean isOfAnotherPool(PoolKeys keys) throws IOException {
    return Files.exists(certificate())
        && !Macs.equal(Files.readAllBytes(certificate()), pem(keys.authority().certificateDer()));
  }

  /** What root has written here, the broker's own user must be able to read. */
  void giveToItsOwner() throws IOException {
    UserPrincipal owner = Files.getOwner(root);
    try (Stream<Path> files = Files.walk(root.toRealPath())) {
      for (Path file : files.toList()) {
        Files.getFileAttributeView(file, FileOwnerAttributeView.class, LinkOption.NOFOLLOW_LINKS)
            .setOwner(owner);
      }
    }
  }

  void write(Role role, Token token) throws IOException {
    PrivateFiles.write(tokenFile(role), (token.reveal() + "\n").getBytes(US_ASCII));
  }

  @Override
  public void close() {
    try {
      lock.close();
    } catch (IOException e) {
      LOG.debug("cannot unlock {}", root, e);
    }
  }

  private Path certificate() {
    return root.resolve("authority.pem");
  }

  private static boolean tryLock(FileChannel file) throws IOException {
    try {
      return file.tryLock() != null;
    } catch (OverlappingFileLockException heldByThisProcess) {
      return false;
    }
  }

  private static byte[] pem(byte[] der) {
    String body = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
    return ("-----BEGIN CERTIFICATE-----\n" + body + "\n-----END CERTIFICATE-----\n")
        .getBytes(US_ASCII);
  }
}
