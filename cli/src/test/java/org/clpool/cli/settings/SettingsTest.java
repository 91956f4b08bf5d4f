package org.clpool.cli.settings;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

class SettingsTest {
  private static final Path ROOT = Path.of(System.getProperty("clpool.root", ".."));
  private static final String TOKEN =
      "clpool1.0a1b.00112233445566778899aabbccddeeff."
          + "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
  private static final Pattern ESCAPE = Pattern.compile("DIR|@T|\\\\(x..|.)");

  /** The shim's settings_test.c runs these too; their file explains the format. */
  @TestFactory
  List<DynamicTest> passesTheSharedCases(@TempDir Path scratch) throws IOException {
    List<String> lines =
        Files.readAllLines(ROOT.resolve("client-icd-shim/src/test/resources/settings-cases.txt"));
    List<DynamicTest> tests = new ArrayList<>();
    int start = 0;
    for (int end = 1; end <= lines.size(); end++) {
      boolean goesOn = end < lines.size() && lines.get(end).startsWith(">");
      if (lines.get(end - 1).matches("[>!].*") && !goesOn) {
        List<String> steps = lines.subList(start, end);
        Path directory = Files.createDirectory(scratch.resolve("case" + end));
        tests.add(DynamicTest.dynamicTest("line " + end, () -> check(steps, directory)));
        start = end;
      }
    }
    assertThat(tests).hasSizeGreaterThan(80);
    return tests;
  }

  private static void check(List<String> steps, Path directory) throws IOException {
    Map<String, String> environment = new HashMap<>(Map.of("HOME", "/home/ann"));
    List<String> expected = new ArrayList<>();
    for (String step :
        steps.stream().filter(line -> line.contains(" ") && !line.startsWith("#")).toList()) {
      String[] words = step.split(" ", 2);
      byte[] bytes = expand(words[1], directory);
      String text = new String(bytes, UTF_8);
      switch (words[0]) {
        case "env" -> environment.put(text.split("=", 2)[0], text.split("=", 2)[1]);
        case "token" -> Files.write(directory.resolve("a.token"), bytes, CREATE, APPEND);
        case ">", "!" -> expected.add(text);
        default -> Files.write(directory.resolve(words[0] + ".conf"), bytes, CREATE, APPEND);
      }
    }
    if (steps.get(steps.size() - 1).startsWith("!")) {
      assertThatThrownBy(() -> describe(environment, directory))
          .isInstanceOf(SettingsException.class)
          .hasMessageStartingWith(expected.get(0));
    } else {
      assertThat(describe(environment, directory)).isEqualTo(expected);
    }
  }

  private static byte[] expand(String text, Path directory) {
    return ESCAPE
        .matcher(text)
        .replaceAll(found -> Matcher.quoteReplacement(meaning(found.group(), directory)))
        .getBytes(ISO_8859_1);
  }

  private static String meaning(String escape, Path directory) {
    return switch (escape) {
      case "DIR" -> directory.toString();
      case "@T" -> TOKEN;
      case "\\n", "\\r", "\\t" -> escape.translateEscapes();
      default -> Character.toString(Integer.parseInt(escape.substring(2), 16));
    };
  }

  private static List<String> describe(Map<String, String> environment, Path directory) {
    Settings settings =
        Settings.load(
            environment, List.of(directory.resolve("user.conf"), directory.resolve("system.conf")));
    List<String> lines = new ArrayList<>();
    for (Setting setting : Setting.values()) {
      settings.text(setting).ifPresent(text -> lines.add(setting.key() + "=" + text));
    }
    settings.token().ifPresent(token -> lines.add("token=" + token));
    return lines;
  }

  @Test
  void flagsWinAndReachAChildUnchanged() {
    Map<String, String> environment =
        new HashMap<>(Map.of("CLPOOL_TOKEN", TOKEN, "CLPOOL_DEVICES", "2", "CLPOOL_NODE", "a"));
    Settings.load(environment, List.of())
        .withFlag(Setting.TOKEN_FILE, "--token-file", "a.token")
        .withFlag(Setting.DEVICES, "--devices", "all")
        .withFlag(Setting.WAIT, "--wait", "1.5m")
        .withFlag(Setting.NODE, "--node", null)
        .exportFlags(environment);

    Settings child = Settings.load(environment, List.of());
    assertThat(child.text(Setting.TOKEN)).isEmpty();
    assertThat(child.path(Setting.TOKEN_FILE)).contains(Path.of("a.token").toAbsolutePath());
    assertThat(child.number(Setting.DEVICES)).hasValue(0);
    assertThat(child.duration(Setting.WAIT)).contains(Duration.ofSeconds(90));
    assertThat(child.text(Setting.NODE)).contains("a");
  }

  @Test
  void aWrongFlagIsNamed() {
    Settings none = Settings.load(Map.of(), List.of());
    assertThatThrownBy(() -> none.withFlag(Setting.WAIT, "--wait", "30"))
        .hasMessageStartingWith("--wait: \"30\" is not a duration");
  }

  @Test
  void theShimAndTheManualListTheSameSettings() throws IOException {
    assertThat(
            matches("client-icd-shim/src/main/c/settings/table.h", "X\\((\\w+, \\w+, \".*\")\\)"))
        .isEqualTo(
            Arrays.stream(Setting.values())
                .map(s -> "%s, %s, \"%s\"".formatted(s, s.kind(), String.join("|", s.choices())))
                .toList());
    assertThat(matches("docs/settings.md", "(?m)^\\| `(CLPOOL_\\w+)`"))
        .isEqualTo(Arrays.stream(Setting.values()).map(Setting::key).toList());
  }

  private static List<String> matches(String file, String pattern) throws IOException {
    String text = Files.readString(ROOT.resolve(file));
    return Pattern.compile(pattern).matcher(text).results().map(found -> found.group(1)).toList();
  }
}
