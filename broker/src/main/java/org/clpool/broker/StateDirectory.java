package org.clpool.broker;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Base64;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.access.Tokens;
import org.clpool.proto.Macs;
import org.clpool.proto.PrivateFiles;
import org.clpool.proto.Role;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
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
    PrivateFiles.directory(root);
    FileChannel lock =
        FileChannel.open(
            root.resolve("broker.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    if (!tryLock(lock)) {
      lock.close();
      throw new UserException(
          "another broker uses " + root + ". Stop it, or choose another --state-dir");
    }
    return new StateDirectory(root, lock);
  }

  /** Where a lone broker keeps its records. */
  Path records() {
    return root.resolve("pool");
  }

  Path tokenFile(Role role) {
    return root.resolve(Tokens.word(role) + ".token");
  }

  /** On the first start with this pool, writes its three tokens and its authority's certificate. */
  void publish(PoolKeys keys) throws IOException {
    Path certificate = root.resolve("authority.pem");
    byte[] pem = pem(keys.authority().certificateDer());
    if (Files.exists(certificate)) {
      if (!Macs.equal(Files.readAllBytes(certificate), pem)) {
        throw new UserException(
            root
                + " holds the tokens of another pool. Give the --etcd that it was used with, or"
                + " none if it had none, or choose a new --state-dir");
      }
      return;
    }
    for (Role role : PoolKeys.ROLES) {
      write(role, keys.firstToken(role));
    }
    PrivateFiles.write(certificate, pem);
    LOG.info("wrote agent.token, client.token and admin.token to {}", root);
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
