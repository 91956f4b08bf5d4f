package org.clpool.cli.slurm;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import org.clpool.agent.sandbox.Installation;
import org.clpool.cli.local.LoaderSettings;
import org.clpool.cli.settings.Setting;
import org.clpool.cli.settings.Settings;
import org.clpool.proto.PrivateFiles;

/**
 * What the prolog leaves on a node for the task prolog and the epilog. The directory is root's, so
 * the job's user can put nothing in its way.
 */
final class JobDirectory {
  private final Path directory;

  JobDirectory(Path directory) {
    this.directory = directory.toAbsolutePath();
  }

  /** A line "INDEX CARD" for each of the job's local GPUs. */
  void writeCards(Map<String, String> cards) throws IOException {
    Files.write(
        directory.resolve("cards"),
        cards.entrySet().stream().map(card -> card.getKey() + " " + card.getValue()).toList());
  }

  /** Lets tasks find it by the id of their heterogeneous job's leader. */
  void linkFrom(String leader) throws IOException {
    Path link = directory.resolveSibling(leader + "+" + directory.getFileName());
    Files.deleteIfExists(link);
    Files.createSymbolicLink(link, directory.getFileName());
  }

  /** Tells the epilog that there may be a lease, even if the prolog never gets to hear of it. */
  void markAsked() throws IOException {
    Files.write(directory.resolve("asked"), new byte[0]);
  }

  void writeGrant(KeptJobs.Grant grant, int uid, Settings settings) throws IOException {
    Path token = writeSecret("token", (grant.token().reveal() + "\n").getBytes(UTF_8), uid);
    Path lease = writeSecret("lease", grant.lease().toByteArray(), uid);
    Path shim =
        settings.path(Setting.SHIM).orElseGet(() -> Installation.nativeFile("libclpool_icd.so"));
    Path vendors = Files.createDirectories(directory.resolve("vendors"));
    Files.writeString(vendors.resolve("clpool.icd"), shim + "\n");
    // A prolog never sees its user's environment, so an agent in the job gets the host's drivers.
    LoaderSettings.keep(Map.of(), vendors);
    Path draft = directory.resolve("environment.new");
    Files.write(
        draft,
        List.of(
            "unset " + Setting.TOKEN.key(),
            "unset OCL_ICD_FILENAMES",
            "export OCL_ICD_VENDORS=" + vendors + "/",
            export(Setting.BROKER, String.join(",", settings.brokers())),
            export(Setting.TOKEN_FILE, token),
            export(Setting.LEASE_FILE, lease),
            export(Setting.JOB, grant.lease().getJob())));
    Files.move(draft, directory.resolve("environment"), StandardCopyOption.ATOMIC_MOVE);
  }

  private Path writeSecret(String name, byte[] content, int uid) throws IOException {
    Path file = directory.resolve(name);
    PrivateFiles.write(file, content, false);
    Files.setAttribute(file, "unix:uid", uid);
    return file;
  }

  private static String export(Setting setting, Object value) {
    return "export " + setting.key() + "=" + value;
  }
}
