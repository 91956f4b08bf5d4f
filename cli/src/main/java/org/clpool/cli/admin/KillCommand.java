package org.clpool.cli.admin;

import org.clpool.cli.settings.BrokerOptions;
import org.clpool.proto.AdminRequest;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** `clpool kill`. */
@Command(
    name = "kill",
    description = {
      "End a job and free its devices.",
      "Its programs get OpenCL errors, and `clpool run` sends its command SIGTERM. A client token"
          + " can end only its own tenant's jobs."
    })
public final class KillCommand implements Runnable {
  @Mixin private BrokerOptions pool = new BrokerOptions();

  @Parameters(paramLabel = "JOB", description = "The job's id, from `clpool status`.")
  private String job = "";

  @Override
  public void run() {
    pool.ask(AdminRequest.newBuilder().setKillJob(job));
    System.out.println("Job " + job + " has ended.");
  }
}
