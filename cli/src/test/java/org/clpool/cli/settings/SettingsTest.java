package org.clpool.cli.settings;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.clpool.proto.UserException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The way to the parser and back. The shim's settings_test.c tests the syntax. */
class SettingsTest {
  private static final Path ROOT = Path.of(System.getProperty("clpool.root", ".."));
  private static final String TOKEN = "clpool1.0a1b.0011223344556677." + "0f".repeat(32);

  @TempDir Path home;

  /** Prints some of the settings that its process has, in UTF-8. */
  static final class Show {
    private Show() {}

    public static void main(String[] arguments) throws IOException {
      StringBuilder out = new StringBuilder();
      try {
        Settings settings = Settings.load();
        for (Setting setting : new Setting[] {Setting.TOKEN, Setting.NODE, Setting.LABEL}) {
          out.append(settings.shown(setting).orElseThrow()).append(' ');
          out.append(settings.origin(setting).orElseThrow()).append('\n');
        }
        out.append(settings.brokers()).append(settings.duration(Setting.WAIT).orElseThrow());
        Settings flagged = settings.withFlag(Setting.TOKEN_FILE, "--token-file", "~/a.token");
        out.append(flagged.text(Setting.TOKEN)).append(flagged.token().orElseThrow());
      } catch (UserException e) {
        out.append(e.getMessage());
      }
      System.out.write(out.toString().getBytes(UTF_8));
      System.out.flush();
    }
  }

  @Test
  void filesAndVariablesAreReadWhateverTheLocale() throws Exception {
    Path file = Files.createDirectories(home.resolve(".config/clpool")).resolve("clpool.conf");
    String text =
        "CLPOOL_LABEL=x\r\nCLPOOL_NODE=é😀\r\nCLPOOL_BROKER=A b:1\r\nCLPOOL_WAIT=1.5m\r\n";
    Files.writeString(file, text + "CLPOOL_TOKEN=" + TOKEN.replace("0a1b", "01"), UTF_16);
    Files.writeString(home.resolve("a.token"), "# mine\r\n'" + TOKEN + "'\r\n", UTF_16);
    assertThat(show())
        .isEqualTo(
            "... %s:5\né😀 %s:2\nü environment\n[a:7470, b:1]PT1M30SOptional.empty%s",
            file, file, TOKEN);

    Files.writeString(file, "\nCLPOOL_WAIT=é");
    assertThat(show()).startsWith(file + ":2: CLPOOL_WAIT: \"é\" is not a duration");
  }

  private String show() throws Exception {
    ProcessBuilder builder =
        new ProcessBuilder(
            "/bin/bash",
            "-c",
            "CLPOOL_LABEL=$'\\xc3\\xbc' exec \"$0\" \"$@\"",
            System.getProperty("java.home") + "/bin/java",
            "-Djava.library.path=" + System.getProperty("java.library.path"),
            "-cp",
            System.getProperty("java.class.path"),
            Show.class.getName());
    builder.environment().clear();
    builder.environment().put("HOME", home.toString());
    Process process = builder.redirectError(ProcessBuilder.Redirect.DISCARD).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).isZero();
    return output;
  }

  @Test
  void flagsAreCheckedAndReachAChild() {
    Settings settings =
        Settings.none()
            .withFlag(Setting.TOKEN_FILE, "--token-file", "a.token")
            .withFlag(Setting.DEVICES, "--devices", "all")
            .withFlag(Setting.EXCLUSIVE, "--exclusive", "Yes")
            .withFlag(Setting.NODE, "--node", null);
    assertThat(settings.path(Setting.TOKEN_FILE)).contains(Path.of("a.token"));
    assertThat(settings.number(Setting.DEVICES)).hasValue(0);
    assertThat(settings.isOn(Setting.EXCLUSIVE)).isTrue();
    assertThat(settings.origin(Setting.DEVICES)).contains("--devices");

    Map<String, String> environment =
        new HashMap<>(Map.of("CLPOOL_TOKEN", TOKEN, "CLPOOL_DEVICES", "2", "CLPOOL_NODE", "a"));
    settings.exportFlags(environment);
    assertThat(environment)
        .isEqualTo(
            Map.of(
                "CLPOOL_TOKEN_FILE", "a.token",
                "CLPOOL_DEVICES", "all",
                "CLPOOL_EXCLUSIVE", "Yes",
                "CLPOOL_NODE", "a"));
  }

  @Test
  void aWrongFlagIsNamed() {
    assertThatThrownBy(() -> Settings.none().withFlag(Setting.WAIT, "--wait", "30"))
        .hasMessageStartingWith("--wait: \"30\" is not a duration");
    assertThatThrownBy(() -> Settings.none().withFlag(Setting.NODE, "--node", " "))
        .hasMessage("--node: needs a value");
    assertThatThrownBy(() -> Settings.none().withFlag(Setting.NODE, "--node", "caf\ufffd"))
        .hasMessageStartingWith("--node: the value is not text in this locale");
  }

  @Test
  void otherFlagsTakeTheSameValues() {
    assertThat(Values.size("--size", " 1.5 GiB")).isEqualTo(3L << 29);
    assertThat(Values.duration("--time", "1h30m")).isEqualTo(Duration.ofMinutes(90));
    assertThat(Values.parseBrokers("::1, /a b")).containsExactly("[::1]:7470", "unix:/a b");
  }

  @Test
  void theManualAndJavaNameTheSettingsOfTheTable() throws Exception {
    String manual = Files.readString(ROOT.resolve("docs/settings.md"));
    assertThat(Pattern.compile("(?m)^\\| `(CLPOOL_\\w+)`").matcher(manual).results())
        .map(found -> new Setting(found.group(1)))
        .isEqualTo(Setting.values());
    for (Field constant : Setting.class.getFields()) {
      assertThat(Setting.named("clpool_" + constant.getName()))
          .contains((Setting) constant.get(null));
    }
  }
}
