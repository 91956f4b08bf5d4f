package org.clpool.cli.admin;

import java.util.List;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.MoveStatus;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** `clpool node`. */
@Command(name = "node", description = "Take nodes out of service and back. Needs the admin token.")
public final class NodeCommand {
  @Command(
      name = "drain",
      description = {
        "Place no new jobs on a node, and move those that run there.",
        "It waits for the moves. A job that cannot move goes on where it is."
      })
  void drain(@Mixin BrokerOptions pool, @Parameters(paramLabel = "NAME") String name) {
    List<MoveStatus> moves = MoveCommand.await(pool, AdminRequest.newBuilder().setDrainNode(name));
    System.out.println("Node " + name + " gets no new jobs.");
    moves.forEach(MoveCommand::print);
  }

  @Command(name = "undrain", description = "Place jobs on a node again.")
  void undrain(@Mixin BrokerOptions pool, @Parameters(paramLabel = "NAME") String name) {
    pool.ask(AdminRequest.newBuilder().setUndrainNode(name));
    System.out.println("Node " + name + " gets jobs again.");
  }

  @Command(name = "forget", description = "Take a node that is down off the list.")
  void forget(@Mixin BrokerOptions pool, @Parameters(paramLabel = "NAME") String name) {
    pool.ask(AdminRequest.newBuilder().setForgetNode(name));
    System.out.println("Node " + name + " is forgotten.");
  }
}
