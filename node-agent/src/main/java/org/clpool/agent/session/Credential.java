package org.clpool.agent.session;

import com.google.protobuf.ByteString;
import org.clpool.proto.Ticket;

/**
 * A ticket whose holder has shown its key.
 *
 * @param serialized the ticket as the broker signed it
 */
record Credential(Ticket ticket, ByteString serialized, ByteString key) {
  /** Leaves out the key. */
  @Override
  public String toString() {
    return "the ticket of job " + ticket.getJob();
  }
}
