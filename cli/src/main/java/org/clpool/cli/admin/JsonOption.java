package org.clpool.cli.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonElement;
import java.util.function.Supplier;
import org.clpool.broker.http.StatusJson;
import picocli.CommandLine.Option;

/** --json. */
public final class JsonOption {
  @Option(names = "--json", description = "Print JSON.")
  private boolean wanted;

  public void print(Supplier<JsonElement> json, Runnable otherwise) {
    if (wanted) {
      // JSON is UTF-8 under any locale.
      System.out.writeBytes((StatusJson.print(json.get()) + "\n").getBytes(UTF_8));
      System.out.flush();
    } else {
      otherwise.run();
    }
  }
}
