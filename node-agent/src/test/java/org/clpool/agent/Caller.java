package org.clpool.agent;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.clpool.proto.Address;
import org.clpool.proto.Admission;
import org.clpool.proto.AdmissionReply;
import org.clpool.proto.Frames;
import org.clpool.proto.Greeting;
import org.clpool.proto.GreetingReply;
import org.clpool.proto.Hello;
import org.clpool.proto.Macs;
import org.clpool.proto.Preamble;
import org.clpool.proto.Proof;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Service;
import org.clpool.proto.Ticket;
import org.clpool.proto.ToShim;
import org.clpool.proto.ToWorker;

/** A shim's side of a connection to an agent, up to the worker's Welcome. */
final class Caller implements AutoCloseable {
  private static final int MAX_BYTES = 1 << 20;

  final Socket socket;
  ByteString sessionId = ByteString.EMPTY;
  private long sent;

  Caller(Address agent) throws IOException {
    socket = new Socket(agent.host(), agent.port());
    socket.setSoTimeout((int) Eventually.PATIENCE.toMillis());
  }

  /** Starts a session, or resumes one if the id is not empty. A refusal is thrown. */
  Caller enter(Ticket ticket, byte[] nodeKey, ByteString resumed) throws IOException {
    Preamble.Builder preamble =
        Preamble.newBuilder()
            .setKind(resumed.isEmpty() ? Preamble.Kind.KIND_NEW : Preamble.Kind.KIND_RESUME)
            .setTicket(ticket.toByteString())
            .setNonce(ByteString.copyFrom(Macs.random(16)))
            .setSessionId(resumed)
            .setProgram("test\nprogram");
    Greeting greeting =
        Greeting.newBuilder()
            .setVersion(Frames.VERSION)
            .setService(Service.SERVICE_AGENT)
            .setPreamble(preamble)
            .build();
    send(greeting);
    GreetingReply reply = GreetingReply.parseFrom(receive());
    if (reply.hasRefusal()) {
      throw new RefusedException(reply.getRefusal());
    }
    byte[] key = Macs.ticketKey(nodeKey, ticket.toByteArray());
    byte[] challenge = reply.getChallenge().toByteArray();
    byte[] mac = Macs.clientProof(key, challenge, greeting.toByteArray());
    // Sent ahead, in one piece: the Hello reaches the worker only if the agent reads no further.
    send(
        Proof.newBuilder().setMac(ByteString.copyFrom(mac)).build(),
        ToWorker.newBuilder().setHello(Hello.newBuilder().setVersion(Frames.VERSION)).build());
    AdmissionReply admitted = AdmissionReply.parseFrom(receive());
    if (admitted.hasRefusal()) {
      throw new RefusedException(admitted.getRefusal());
    }
    byte[] admission = admitted.getAdmission().toByteArray();
    assertThat(admitted.getMac().toByteArray())
        .isEqualTo(Macs.agentProof(key, challenge, greeting.toByteArray(), admission));
    sessionId = Admission.parseFrom(admission).getSessionId();
    assertThat(ToShim.parseFrom(receive()).hasWelcome()).isTrue();
    return this;
  }

  /** Waits for the worker's last word. */
  String fatal() throws IOException {
    return await(ToShim.KindCase.FATAL).getFatal().getMessage();
  }

  /** Reads the worker's messages up to one of this kind. */
  ToShim await(ToShim.KindCase kind) throws IOException {
    DataInputStream in = new DataInputStream(socket.getInputStream());
    int size = Integer.reverseBytes(in.readInt());
    in.skipNBytes(Frames.HEADER_BYTES - Integer.BYTES);
    ToShim message = ToShim.parseFrom(in.readNBytes(size));
    return message.getKindCase() == kind ? message : await(kind);
  }

  /** Sends a message that has a sequence number. */
  void tell(ToWorker.Builder message) throws IOException {
    byte[] frame = Frames.encode(message.build());
    ByteBuffer.wrap(frame).order(ByteOrder.LITTLE_ENDIAN).putLong(8, ++sent);
    socket.getOutputStream().write(frame);
  }

  void send(MessageLite... messages) throws IOException {
    ByteString.Output frames = ByteString.newOutput();
    for (MessageLite message : messages) {
      frames.write(Frames.encode(message));
    }
    socket.getOutputStream().write(frames.toByteString().toByteArray());
  }

  byte[] receive() throws IOException {
    return Frames.read(socket.getInputStream(), MAX_BYTES);
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
