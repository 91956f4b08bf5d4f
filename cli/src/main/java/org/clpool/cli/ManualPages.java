package org.clpool.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.clpool.proto.UserException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Writes a manual page for each command, from the words of its --help. The packages run it. */
@Command(name = "generate-manual", hidden = true, description = "Write the manual pages.")
final class ManualPages implements Runnable {
  @Spec private CommandSpec self = CommandSpec.create();

  @Parameters(paramLabel = "DIR", description = "Where to write them.")
  private Path directory = Path.of("");

  @Override
  public void run() {
    try {
      write(self.root(), Files.createDirectories(directory));
    } catch (IOException e) {
      throw UserException.of("cannot write to " + directory, e);
    }
  }

  static void write(CommandSpec command, Path directory) throws IOException {
    Files.writeString(directory.resolve(title(command) + ".1"), page(command));
    for (CommandSpec child : children(command)) {
      write(child, directory);
    }
  }

  private static String page(CommandSpec command) {
    List<String> lines = new ArrayList<>();
    String version = String.join(" ", command.root().version());
    lines.add(".TH %s 1 \"\" \"%s\"".formatted(title(command).toUpperCase(Locale.ROOT), version));
    // Options must not be broken across lines.
    lines.addAll(List.of(".nh", ".ad l", ".SH NAME"));
    lines.add(escaped(title(command) + " - " + summary(command)));
    lines.add(".SH SYNOPSIS");
    String synopsis = new Help(command, Help.defaultColorScheme(Help.Ansi.OFF)).synopsis(0);
    lines.add(escaped(synopsis.strip().replaceAll("\\s+", " ")));
    lines.add(".SH DESCRIPTION");
    for (String paragraph : command.usageMessage().description()) {
      lines.addAll(List.of(".PP", escaped(paragraph.formatted())));
    }
    List<ArgSpec> arguments = new ArrayList<>(command.positionalParameters());
    arguments.addAll(command.options());
    lines.add(".SH OPTIONS");
    for (ArgSpec argument : arguments) {
      if (!argument.hidden()) {
        addEntry(lines, label(argument), String.join(" ", argument.description()));
      }
    }
    if (!children(command).isEmpty()) {
      lines.add(".SH COMMANDS");
      children(command).forEach(child -> addEntry(lines, title(child) + "(1)", summary(child)));
    }
    lines.add(".SH SEE ALSO");
    CommandSpec parent = command.parent();
    lines.add(escaped(parent == null ? "clpool-join(1)" : title(parent) + "(1)") + ",");
    lines.add("and the manual in /usr/share/doc/clpool.");
    return String.join("\n", lines) + "\n";
  }

  private static void addEntry(List<String> lines, String label, String text) {
    lines.addAll(List.of(".TP", "\\fB" + escaped(label) + "\\fR", escaped(text)));
  }

  private static String label(ArgSpec argument) {
    if (!(argument instanceof OptionSpec option)) {
      return argument.paramLabel();
    }
    String names = String.join(", ", option.names());
    String value = "=" + option.paramLabel();
    return names
        + (option.arity().max() == 0 ? "" : option.arity().min() == 0 ? "[" + value + "]" : value);
  }

  private static List<CommandSpec> children(CommandSpec command) {
    return command.subcommands().values().stream()
        .map(CommandLine::getCommandSpec)
        .filter(child -> !child.usageMessage().hidden() && !child.helpCommand())
        .distinct()
        .toList();
  }

  private static String title(CommandSpec command) {
    return command.qualifiedName("-");
  }

  private static String summary(CommandSpec command) {
    return command.usageMessage().description()[0].formatted().replaceAll("(?s)\\.( .*)?$", "");
  }

  /** A line that starts with a dot or an apostrophe would be a request. */
  private static String escaped(String text) {
    return text.lines()
        .map(line -> line.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq"))
        .map(line -> "\\&" + line.replaceAll("`([^`]*)`", "\\\\fB$1\\\\fR"))
        .collect(Collectors.joining("\n"));
  }
}
