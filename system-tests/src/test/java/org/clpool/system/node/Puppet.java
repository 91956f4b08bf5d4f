package org.clpool.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.clpool.system.api.Programs;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;

/** A running probes/puppet.c, which lists the commands. */
final class Puppet {
  private final Child child;
  private int lines;

  /** Starts a command that runs {@link #program}, and waits until it has its sessions. */
  Puppet(Command command) {
    this(command.start());
  }

  Puppet(Child started) {
    child = started.awaitOutput("ready with");
  }

  static Path program(Lab lab) {
    return Programs.get(lab, "puppet");
  }

  Child child() {
    return child;
  }

  /** Returns when the program has begun the command. */
  Puppet begin(String command) {
    child.send(command + "\n").awaitOutput("\n" + ++lines + " begun");
    return this;
  }

  /** Waits for the last command: "ok" or "error CODE". */
  String outcome() {
    Pattern done = Pattern.compile("\n" + lines + " done: (.*)\n");
    child.awaitThat("line " + lines + " is done", () -> done.matcher(child.out()).find());
    Matcher answer = done.matcher(child.out());
    assertThat(answer.find()).isTrue();
    return answer.group(1);
  }

  Puppet succeeds() {
    assertThat(outcome()).as("%s", child).isEqualTo("ok");
    return this;
  }

  Puppet fails() {
    assertThat(outcome()).as("%s", child).startsWith("error -");
    return this;
  }

  Puppet does(String command) {
    return begin(command).succeeds();
  }

  Puppet cannot(String command) {
    return begin(command).fails();
  }

  void exits() {
    child.closeInput().await().succeeded();
  }
}
