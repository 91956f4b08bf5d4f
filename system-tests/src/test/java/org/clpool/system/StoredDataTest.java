package org.clpool.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.clpool.system.api.Programs;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Project;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * What commit 42783767cf3a wrote still opens. Its broker was killed with the node "mesa" drained
 * and an exclusive job of the tenant "lab" on the node "pocl". The keys guard nothing.
 */
class StoredDataTest {
  private static final Path STORED =
      Project.root().resolve("system-tests/src/test/resources/stored-42783767cf3a");
  private static final String JOB = "c749250f2345";

  /** The device that the job leased. */
  private static final String POCL_DEVICE = "pthread-haswell-AMD EPYC";

  /** The device that scale.bin was built for. */
  private static final String MESA_DEVICE = "llvmpipe (LLVM 15.0.6, 256 bits)";

  @RegisterExtension final Lab lab = new Lab();
  private Pool pool;

  @BeforeEach
  void startTheBrokerOnItsOldState() {
    Server broker = lab.broker();
    lab.command("cp", "-r", STORED.resolve("broker"), broker.stateDirectory()).run().succeeded();
    pool = new Pool(lab, broker.start());
  }

  @Test
  void theBrokerHasItsTokensTenantsNodesAndJob() throws IOException {
    // First, as a job that nobody holds lapses. Its lease knew its device only by a number.
    Child joined =
        pool.client("run", "--", "sh", "-c", "echo joined; read -r go; exec \"$0\"")
            .args(Project.example("scan"))
            .env("CLPOOL_TOKEN_FILE", STORED.resolve("lab.token"))
            .env("CLPOOL_JOB", JOB)
            .start()
            .awaitOutput("joined");

    JsonObject status = pool.status();
    assertThat(status.getAsJsonArray("jobs").asList())
        .extracting(job -> fields(job, "id", "tenant", "exclusive", "devices"))
        .containsExactly(JOB + " lab true [pocl/0]");
    assertThat(status.getAsJsonArray("nodes").asList())
        .extracting(node -> fields(node, "name"))
        .containsExactlyInAnyOrder("mesa", "pocl");
    assertListed("token");
    assertListed("tenant");
    assertThat(as("revoked.token", "devices").status()).isEqualTo(1);

    Path driver = lab.compile("system-tests/src/test/c/drivers/namesake.c", "-shared", "-fPIC");
    pool.agent("pocl")
        .env("OCL_ICD_VENDORS", driver)
        .env("POCL_NAMESAKE", POCL_DEVICE)
        .launch()
        .process()
        .awaitThat("the node is back", () -> pool.status().toString().contains("\"up\""));
    assumeTrue(pool.devices().toString().contains(POCL_DEVICE), "PoCL has another device here");
    joined.send("go\n").await().succeeded();
  }

  @Test
  void aDrainedNodeStaysSoAndThenRunsASavedBinary() {
    pool.agent("mesa")
        .env("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/rusticl.icd")
        .env("RUSTICL_ENABLE", "llvmpipe")
        .launch()
        .process()
        .awaitThat("the node is back", () -> pool.status().toString().contains("\"drained\""));
    pool.admin("node", "undrain", "mesa").run().succeeded();
    assumeTrue(pool.devices().toString().contains(MESA_DEVICE), "rusticl has another device here");

    Result result =
        pool.guest(Programs.get(lab, "saved_binary"), STORED.resolve("scale.bin"))
            .env("CLPOOL_NODE", "mesa")
            .env("CLPOOL_LOG", "info")
            .run();

    assertThat(result.succeeded().out()).isEqualTo("7 14 21\n");
  }

  /** Each field that the old command printed has the same value now. */
  private void assertListed(String kind) throws IOException {
    List<JsonElement> before = list(Files.readString(STORED.resolve(kind + "s.json")));
    String[] names = before.get(0).getAsJsonObject().keySet().toArray(String[]::new);
    assertThat(list(pool.admin(kind, "list", "--json").run().succeeded().out()))
        .extracting(now -> fields(now, names))
        .containsExactlyInAnyOrderElementsOf(before.stream().map(e -> fields(e, names)).toList());
  }

  private Result as(String token, Object... words) {
    return pool.client(words).env("CLPOOL_TOKEN_FILE", STORED.resolve(token)).run();
  }

  private static List<JsonElement> list(String json) {
    return JsonParser.parseString(json).getAsJsonArray().asList();
  }

  private static String fields(JsonElement object, String... names) {
    List<String> values =
        List.of(names).stream().map(name -> object.getAsJsonObject().get(name).toString()).toList();
    return String.join(" ", values).replace("\"", "");
  }
}
