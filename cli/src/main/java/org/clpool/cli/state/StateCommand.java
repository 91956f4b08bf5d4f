package org.clpool.cli.state;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.clpool.broker.Backup;
import org.clpool.broker.StateKeeper;
import org.clpool.broker.access.Tokens;
import org.clpool.broker.store.EtcdConfig;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.cli.settings.EtcdOptions;
import org.clpool.cli.settings.HostPool;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.Text;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.UserException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** `clpool state`. */
@Command(
    name = "state",
    description = {
      "Back up, restore and move a pool's keys, tokens, tenants and jobs.",
      "Run it on the broker's host, with the --state-dir and --etcd options that the broker has."
    })
public final class StateCommand {
  /** Where a broker keeps its state. */
  static final class Place {
    @Option(
        names = "--state-dir",
        paramLabel = "DIR",
        description = "The broker's directory (default: ${DEFAULT-VALUE}).")
    private Path stateDir = HostPool.STATE;

    @Mixin private EtcdOptions etcd = new EtcdOptions();

    StateKeeper open() {
      return new StateKeeper(stateDir, etcd.config());
    }
  }

  @Command(
      name = "backup",
      description = {
        "Write the whole state to one file. The broker may be running.",
        "The file holds the pool's keys, so keep it secret."
      })
  void backup(
      @Mixin Place place,
      @Parameters(paramLabel = "FILE", description = "The file to write.") Path file) {
    try (StateKeeper state = place.open()) {
      Backup backup = state.read();
      backup.write(file);
      System.out.println("Wrote the pool's keys, " + contents(backup) + " to " + file + ".");
    }
  }

  @Command(
      name = "restore",
      description = {
        "Put the tokens and tenants back as a backup has them.",
        "If the broker is running, this goes through it and needs the admin token. Where there is no"
            + " pool, as on a new host, it restores the keys and all else too."
      })
  void restore(
      @Mixin Place place,
      @Mixin BrokerOptions pool,
      @Parameters(paramLabel = "FILE", description = "What `clpool state backup` wrote.")
          Path file) {
    Backup backup = Backup.read(file);
    try (StateKeeper state = place.open()) {
      if (!pool.isGiven() && state.restore(backup)) {
        System.out.println("Restored " + contents(backup) + " in " + state.place() + ".");
      } else {
        restoreThroughBroker(backup, pool);
      }
    }
  }

  @Command(
      name = "move",
      description = {
        "Move a lone broker's state into etcd, or back into its directory.",
        "Stop the brokers first. Running programs go on, and every token stays valid."
      })
  void move(
      @Mixin Place place,
      @Option(
              names = "--to",
              paramLabel = "PLACE",
              required = true,
              description = "etcd or directory.")
          String to) {
    EtcdConfig config = place.etcd.config();
    if (config == null || !List.of("etcd", "directory").contains(to)) {
      throw new UserException("give --to etcd or --to directory, and name the cluster with --etcd");
    }
    try (StateKeeper directory = new StateKeeper(place.stateDir, null);
        StateKeeper etcd = new StateKeeper(place.stateDir, config)) {
      if (to.equals("etcd")) {
        directory.moveTo(etcd);
        System.out.println("The state is in etcd. Start the broker with these --etcd options.");
      } else {
        etcd.moveTo(directory);
        System.out.println(
            "The state is in " + place.stateDir + ". Start this broker alone, without --etcd.");
      }
    }
  }

  private static void restoreThroughBroker(Backup backup, BrokerOptions pool) {
    if (!Arrays.equals(pool.token().fingerprint(), backup.keys().authority().fingerprint())) {
      throw new UserException(
          "the backup is of another pool than the running broker's. Stop that broker, move its state"
              + " directory away, and restore again");
    }
    List<TokenInfo> before = pool.tokens();
    pool.ask(AdminRequest.newBuilder().setRestore(backup.access().toByteString()));
    List<TokenInfo> after = pool.tokens();
    System.out.println("The running broker has restored " + contents(backup) + ".");
    printThoseNotIn(after, before, "is gone");
    printThoseNotIn(before, after, "is valid again");
  }

  private static void printThoseNotIn(List<TokenInfo> others, List<TokenInfo> all, String fate) {
    for (TokenInfo token : all) {
      if (others.stream().noneMatch(other -> other.getId().equals(token.getId()))) {
        String comment = token.getComment().isEmpty() ? "" : " (" + token.getComment() + ")";
        System.out.printf(
            "The %s token %s%s %s.%n",
            Tokens.word(token.getRole()), token.getId(), Text.harmless(comment), fate);
      }
    }
  }

  private static String contents(Backup backup) {
    return Text.count(backup.access().getTokensCount(), "token")
        + " and the limits of "
        + Text.count(backup.access().getTenantsCount(), "tenant");
  }
}
