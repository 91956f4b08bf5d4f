package org.clpool.agent.session;

import static org.clpool.proto.Refusal.Reason.REASON_BAD_REQUEST;
import static org.clpool.proto.Refusal.Reason.REASON_FORBIDDEN;
import static org.clpool.proto.Refusal.Reason.REASON_NOT_FOUND;
import static org.clpool.proto.Refusal.Reason.REASON_UNAUTHENTICATED;
import static org.clpool.proto.Refusal.Reason.REASON_UNAVAILABLE;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.unix.DomainSocketChannel;
import io.netty.channel.unix.UnixChannel;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.clpool.proto.Address;
import org.clpool.proto.Admission;
import org.clpool.proto.AdmissionReply;
import org.clpool.proto.Attachment;
import org.clpool.proto.Frames;
import org.clpool.proto.Greeting;
import org.clpool.proto.GreetingReply;
import org.clpool.proto.Macs;
import org.clpool.proto.Preamble;
import org.clpool.proto.Proof;
import org.clpool.proto.Refusal;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Service;
import org.clpool.proto.Text;
import org.clpool.proto.Ticket;
import org.clpool.proto.TicketGate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent's side of handshake.proto on one connection, which ends up a worker's or closed. */
final class Handshake extends SimpleChannelInboundHandler<byte[]> {
  private static final Logger LOG = LoggerFactory.getLogger(Handshake.class);
  private static final int CHALLENGE_BYTES = 16;
  private static final int NONCE_BYTES = 16;

  private enum Awaiting {
    GREETING,
    PROOF,
    NOTHING
  }

  private final Channel channel;
  private final Entrance entrance;
  private final TicketGate gate;
  private final Sessions sessions;
  private final byte[] challenge = Macs.random(CHALLENGE_BYTES);
  private Awaiting awaiting = Awaiting.GREETING;
  private boolean challenged;
  private byte[] greetingBytes = {};
  private Greeting greeting = Greeting.getDefaultInstance();
  private @Nullable CompletableFuture<Session> admission;

  Handshake(Channel channel, Entrance entrance) {
    this.channel = channel;
    this.entrance = entrance;
    gate = entrance.gate;
    sessions = entrance.sessions;
  }

  /** Ends the handshake wherever it stands. */
  void turnAway(String why) {
    refuse(new RefusedException(REASON_UNAVAILABLE, why));
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, byte[] message) {
    Awaiting step = awaiting;
    awaiting = Awaiting.NOTHING;
    try {
      switch (step) {
        case GREETING -> greeted(message);
        case PROOF -> proven(Proof.parseFrom(message));
        case NOTHING -> close();
      }
    } catch (InvalidProtocolBufferException e) {
      refuse(new RefusedException(REASON_BAD_REQUEST, "the message is damaged"));
    } catch (RefusedException e) {
      refuse(e);
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    if (admission != null) {
      admission.cancel(false);
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    LOG.debug("dropped {}: {}", channel.remoteAddress(), cause.toString());
    close();
  }

  private void greeted(byte[] message) throws InvalidProtocolBufferException {
    greetingBytes = message;
    greeting = Greeting.parseFrom(message);
    Frames.requireVersion(greeting.getVersion(), "node");
    if (greeting.getService() != Service.SERVICE_AGENT) {
      throw new RefusedException(
          REASON_BAD_REQUEST, "this is a node's agent and not a broker; check the port");
    }
    switch (greeting.getPreamble().getKind()) {
      case KIND_NEW -> greetedAsNew();
      case KIND_RESUME -> withRunningSession(session -> challenge());
      case KIND_PEER ->
          withRunningSession(
              session -> handOver(session, reply().build(), Attachment.newBuilder().setPeer(true)));
      default -> throw new RefusedException(REASON_BAD_REQUEST, "the preamble has no known kind");
    }
  }

  private void greetedAsNew() throws InvalidProtocolBufferException {
    Preamble preamble = greeting.getPreamble();
    if (!preamble.getEarlyProof().isEmpty() && preamble.getNonce().size() == NONCE_BYTES) {
      byte[] key = gate.key(preamble.getTicket().toByteArray());
      if (isProvenEarly(preamble, key)) {
        challenged = true;
        var unused = write(challenging().setTookEarlyProof(true).build());
        enter(key);
        return;
      }
    }
    challenge();
  }

  /** Only under TLS, where the worker asks for the key again. */
  private boolean isProvenEarly(Preamble preamble, byte[] key)
      throws InvalidProtocolBufferException {
    byte[] due =
        Macs.earlyProof(
            key, preamble.getNonce().toByteArray(), greeting.getTlsHello().toByteArray());
    if (!Macs.equal(preamble.getEarlyProof().toByteArray(), due)) {
      return false;
    }
    Ticket ticket = Ticket.parseFrom(preamble.getTicket());
    // The nonce is used up even if the rest fails: the proof does not cover all of the Greeting.
    return entrance.nonces.add(preamble.getNonce(), ticket.getSerial())
        && gate.isNewerThanAgent(ticket)
        && getsTls(ticket);
  }

  private void challenge() {
    challenged = true;
    awaiting = Awaiting.PROOF;
    var unused = write(challenging().build());
    channel.config().setAutoRead(true);
  }

  private GreetingReply.Builder challenging() {
    return reply().setChallenge(ByteString.copyFrom(challenge)).setAcceptsKey(isLocal());
  }

  private void proven(Proof proof) throws InvalidProtocolBufferException {
    Preamble preamble = greeting.getPreamble();
    Session resumed = sessions.find(preamble.getSessionId());
    // A running session outlives a change of the node's key.
    byte[] key =
        resumed != null && resumed.credential().serialized().equals(preamble.getTicket())
            ? resumed.credential().key().toByteArray()
            : gate.key(preamble.getTicket().toByteArray());
    if (!holds(proof, key)) {
      throw new RefusedException(
          REASON_UNAUTHENTICATED, "the lease is not valid on this node; start the job again");
    }
    enter(key);
  }

  private void enter(byte[] key) throws InvalidProtocolBufferException {
    Preamble preamble = greeting.getPreamble();
    entrance.strangers.remove(this);
    Ticket ticket = Ticket.parseFrom(preamble.getTicket());
    Credential credential = new Credential(ticket, preamble.getTicket(), ByteString.copyFrom(key));
    if (preamble.getKind() == Preamble.Kind.KIND_RESUME) {
      withRunningSession(session -> resume(session, credential));
      return;
    }
    admission = sessions.admit(credential, preamble.getProgram());
    var unused =
        admission.whenComplete(
            (session, failure) -> {
              if (failure instanceof RefusedException refusal) {
                LOG.info(
                    "refused job {}: {}", Text.harmless(ticket.getJob()), refusal.getMessage());
                refuse(refusal);
              } else if (failure == null) {
                admit(session, credential);
              }
            });
  }

  private boolean holds(Proof proof, byte[] key) {
    if (proof.getMac().isEmpty()) {
      return isLocal() && !greeting.getWantsTls() && Macs.equal(proof.getKey().toByteArray(), key);
    }
    return Macs.equal(
        proof.getMac().toByteArray(), Macs.clientProof(key, challenge, greetingBytes));
  }

  private void resume(Session session, Credential credential) {
    Ticket original = session.credential().ticket();
    if (!original.getJob().equals(credential.ticket().getJob())
        || !original.getTokenId().equals(credential.ticket().getTokenId())) {
      throw new RefusedException(REASON_FORBIDDEN, "that session belongs to another job");
    }
    admit(session, credential);
  }

  private boolean getsTls(Ticket ticket) {
    return (greeting.getWantsTls() || !isLocal()) && !ticket.getPlainDataLinks();
  }

  private void admit(Session session, Credential credential) {
    boolean tls = getsTls(session.credential().ticket());
    ByteString admitted =
        Admission.newBuilder()
            .setSessionId(session.id())
            .setTls(tls)
            .setWorkerFingerprint(session.fingerprint())
            .build()
            .toByteString();
    byte[] mac =
        Macs.agentProof(
            credential.key().toByteArray(), challenge, greetingBytes, admitted.toByteArray());
    handOver(
        session,
        AdmissionReply.newBuilder().setAdmission(admitted).setMac(ByteString.copyFrom(mac)).build(),
        Attachment.newBuilder().setTls(tls).setTlsHello(greeting.getTlsHello()));
  }

  /** Goes on with the preamble's session, or refuses with the cause of its end. */
  private void withRunningSession(Consumer<Session> action) {
    ByteString id = greeting.getPreamble().getSessionId();
    Session session = sessions.find(id);
    if (session == null) {
      refuseEnded(sessions.epitaph(id));
    } else if (session.isEnding()) {
      var unused = session.epitaph().thenAccept(this::refuseEnded);
    } else {
      action.accept(session);
    }
  }

  /** Writes first: once a worker shares the socket, it could make a write block this thread. */
  private void handOver(Session session, MessageLite reply, Attachment.Builder attachment) {
    attachment.setUnixSocket(channel instanceof DomainSocketChannel);
    write(reply)
        .addListener(
            written -> {
              if (written.isSuccess()) {
                session.attach(((UnixChannel) channel).fd().intValue(), attachment.build());
              } else if (admission != null) {
                session.end("the program left during the handshake");
              }
              close();
            });
  }

  private void refuseEnded(String reason) {
    refuse(new RefusedException(REASON_NOT_FOUND, "the session has ended: " + reason));
  }

  private void refuse(RefusedException cause) {
    LOG.debug("refused {}: {}", channel.remoteAddress(), cause.getMessage());
    Refusal refusal = cause.refusal();
    awaiting = Awaiting.NOTHING;
    var unused =
        write(
            challenged
                ? AdmissionReply.newBuilder().setRefusal(refusal).build()
                : reply().setRefusal(refusal).build());
    close();
  }

  private GreetingReply.Builder reply() {
    return GreetingReply.newBuilder().setVersion(Frames.VERSION).setNode(entrance.node);
  }

  private boolean isLocal() {
    return channel instanceof DomainSocketChannel
        || (channel.remoteAddress() != null && Address.isLocal(channel.remoteAddress()));
  }

  private ChannelFuture write(MessageLite message) {
    return channel.writeAndFlush(Unpooled.wrappedBuffer(Frames.encode(message)));
  }

  private void close() {
    var unused = channel.close();
  }
}
