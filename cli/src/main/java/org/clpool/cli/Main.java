package org.clpool.cli;

import java.io.PrintWriter;
import java.util.Objects;
import org.clpool.cli.admin.DevicesCommand;
import org.clpool.cli.admin.KillCommand;
import org.clpool.cli.admin.MoveCommand;
import org.clpool.cli.admin.NodeCommand;
import org.clpool.cli.admin.StatusCommand;
import org.clpool.cli.admin.TenantCommand;
import org.clpool.cli.admin.TokenCommand;
import org.clpool.cli.admin.TopCommand;
import org.clpool.cli.admin.UsageCommand;
import org.clpool.cli.check.CheckCommand;
import org.clpool.cli.doctor.DoctorCommand;
import org.clpool.cli.guest.GuestCommand;
import org.clpool.cli.run.BenchCommand;
import org.clpool.cli.run.RunCommand;
import org.clpool.cli.setup.InitCommand;
import org.clpool.cli.setup.InviteCommand;
import org.clpool.cli.setup.JoinCommand;
import org.clpool.cli.slurm.SlurmCommand;
import org.clpool.cli.state.StateCommand;
import org.clpool.cli.topology.TopologyCommand;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The clpool command. */
@Command(
    name = "clpool",
    scope = ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    sortOptions = false,
    usageHelpWidth = 100,
    description = "Pool the OpenCL devices of many hosts, and show them as one platform.",
    subcommands = {
      InitCommand.class,
      InviteCommand.class,
      JoinCommand.class,
      RunCommand.class,
      DevicesCommand.class,
      StatusCommand.class,
      TopCommand.class,
      UsageCommand.class,
      DoctorCommand.class,
      CheckCommand.class,
      BenchCommand.class,
      BrokerCommand.class,
      AgentCommand.class,
      TokenCommand.class,
      TenantCommand.class,
      NodeCommand.class,
      MoveCommand.class,
      KillCommand.class,
      StateCommand.class,
      GuestCommand.class,
      TopologyCommand.class,
      SlurmCommand.class,
      CommandLine.HelpCommand.class,
      AutoComplete.GenerateCompletion.class,
      ManualPages.class,
    })
public final class Main {
  private static final int FAILED = 1;
  private static final int MISUSED = 2;

  private Main() {}

  public static void main(String[] arguments) {
    Logging.configure(arguments.length == 0 ? "" : arguments[0]);
    CommandLine line = new CommandLine(new Main());
    line.getCommandSpec().usageMessage().footer("%nTry it with: clpool run --local -- clinfo");
    line.getSubcommands()
        .forEach(
            (name, command) -> {
              command.setStopAtPositional(name.equals("run"));
              if (name.equals("generate-completion")) {
                command.getCommandSpec().usageMessage().hidden(true);
              }
            });
    System.exit(
        line.setExpandAtFiles(false)
            .setExecutionStrategy(Main::execute)
            .setParameterExceptionHandler((e, all) -> misused(e))
            .setExecutionExceptionHandler((e, command, parsed) -> failed(e, command.getErr()))
            .execute(arguments));
  }

  /** A script's unset variable must not lift a limit, or mean the current directory. */
  private static int execute(ParseResult parsed) {
    for (CommandLine command : parsed.asCommandLineList()) {
      for (OptionSpec option : command.getParseResult().matchedOptions()) {
        boolean needsValue = option.arity().max() > 0 && !option.longestName().equals("--comment");
        if (needsValue && option.originalStringValues().stream().anyMatch(String::isBlank)) {
          throw new ParameterException(command, option.longestName() + " needs a value");
        }
      }
    }
    return new CommandLine.RunLast().execute(parsed);
  }

  private static int misused(ParameterException e) {
    CommandLine command = e.getCommandLine();
    PrintWriter err = command.getErr();
    if (e.getMessage() != null && e.getMessage().startsWith("Missing required subcommand")) {
      command.usage(err);
      return MISUSED;
    }
    report(e, err);
    UnmatchedArgumentException.printSuggestions(e, err);
    err.println("See `" + command.getCommandSpec().qualifiedName() + " --help`.");
    return MISUSED;
  }

  private static int failed(Exception e, PrintWriter err) {
    if (e instanceof UserException) {
      report(e, err);
    } else {
      err.println("clpool: internal error; please report this:");
      e.printStackTrace(err);
    }
    return FAILED;
  }

  private static void report(Exception e, PrintWriter err) {
    String message = UserException.describe(e).replaceAll("clpool1\\.\\w+\\.\\S+", "(a token)");
    err.println("clpool: " + String.join("\n", message.lines().map(Text::harmless).toList()));
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Main.class.getPackage().getImplementationVersion();
      return new String[] {"clpool " + Objects.requireNonNullElse(version, "(not packaged)")};
    }
  }
}
