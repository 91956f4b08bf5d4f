package org.clpool.broker.net;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.unix.DomainSocketChannel;
import io.netty.channel.unix.Errors;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.access.Tokens;
import org.clpool.broker.pool.Parting;
import org.clpool.broker.pool.Pool;
import org.clpool.proto.Address;
import org.clpool.proto.FrameCodec;
import org.clpool.proto.Frames;
import org.clpool.proto.FromBroker;
import org.clpool.proto.Greeting;
import org.clpool.proto.GreetingReply;
import org.clpool.proto.LoggedIn;
import org.clpool.proto.Login;
import org.clpool.proto.Refusal;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Role;
import org.clpool.proto.Service;
import org.clpool.proto.Tls;
import org.clpool.proto.ToBroker;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One caller: its Greeting, its Login, and then its messages one at a time. The next is not taken
 * until the last one's answer has left, so a caller that does not read costs no memory.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel.
final class Connection extends SimpleChannelInboundHandler<byte[]> {
  static final int MAX_LOGIN_BYTES = 4096;

  private static final Logger LOG = LoggerFactory.getLogger(Connection.class);
  private static final int ERRNO_ECONNABORTED_NEGATIVE = -103;
  private static final Set<Integer> RESETS =
      Set.of(
          Errors.ERRNO_ECONNRESET_NEGATIVE,
          Errors.ERRNO_EPIPE_NEGATIVE,
          ERRNO_ECONNABORTED_NEGATIVE);
  private static final int MAX_QUEUED_MESSAGES = 32;
  private static final int MAX_UNSENT_BYTES = 16 << 20;

  private final Queue<byte[]> inbox = new ArrayDeque<>();
  private final FrameCodec codec = new FrameCodec(MAX_LOGIN_BYTES);
  private final Switchboard switchboard;
  private final Channel channel;
  private @Nullable Conversation conversation;
  private String tokenId = "";
  private boolean greeted;
  private boolean answering;
  private boolean closing;
  private Parting parting = Parting.LEFT;

  private Connection(Switchboard switchboard, Channel channel) {
    super(byte[].class);
    this.switchboard = switchboard;
    this.channel = channel;
  }

  static void serve(Switchboard switchboard, Channel channel) {
    Connection connection = new Connection(switchboard, channel);
    channel.config().setWriteBufferWaterMark(new WriteBufferWaterMark(32 << 10, 64 << 10));
    channel.pipeline().addLast(connection.codec, connection);
  }

  void send(MessageLite message) {
    if (channel.isActive() && channel.bytesBeforeWritable() > MAX_UNSENT_BYTES) {
      drop();
    } else {
      channel
          .writeAndFlush(message)
          .addListener(
              written -> {
                if (!written.isSuccess()) {
                  note(written.cause());
                  drop();
                }
              });
    }
  }

  /** Closes after the answer that is being written. */
  void hangUp() {
    closing = true;
    channel
        .eventLoop()
        .execute(
            () ->
                channel
                    .writeAndFlush(Unpooled.EMPTY_BUFFER)
                    .addListener(ChannelFutureListener.CLOSE));
  }

  /** Closes without waiting for the caller to read. */
  void drop() {
    closing = true;
    channel.eventLoop().execute(channel::close);
  }

  /** Closes, and leaves the pool as it is. */
  void abandon() {
    conversation = null;
    drop();
  }

  /** Its token is no longer valid. */
  void expel() {
    if (answering) {
      refuse(Refusals.unauthenticated("the token was revoked or has expired"));
    }
    drop();
  }

  /** The caller's numeric address, or an empty string on a Unix socket. */
  String host() {
    return channel.remoteAddress() instanceof InetSocketAddress tcp
        ? tcp.getAddress().getHostAddress()
        : "";
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, byte[] message) {
    if (closing) {
      return;
    }
    if (inbox.size() >= MAX_QUEUED_MESSAGES) {
      fail(Refusals.badRequest("over " + MAX_QUEUED_MESSAGES + " requests wait for an answer"));
      return;
    }
    inbox.add(message);
    proceed();
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    channel.eventLoop().execute(this::proceed);
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    closing = true;
    switchboard.closed(tokenId, this);
    if (conversation != null) {
      conversation.closed(parting);
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (cause.getCause() instanceof ProtocolException bad) {
      fail(Refusals.badRequest(UserException.describe(bad)));
      return;
    }
    note(cause);
    LOG.debug("connection from {} failed", host(), cause);
    drop();
  }

  /** A firewall can reset a connection, but only the caller's kernel closes one in order. */
  private void note(Throwable failure) {
    if (failure instanceof Errors.NativeIoException io
        && !(channel instanceof DomainSocketChannel)) {
      parting = RESETS.contains(io.expectedErr()) ? Parting.CUT_OFF : Parting.SILENT;
    }
  }

  private void proceed() {
    while (!closing && !answering && channel.isWritable() && !inbox.isEmpty()) {
      byte[] message = inbox.remove();
      try {
        if (!greeted) {
          greet(Greeting.parseFrom(message));
        } else if (conversation == null) {
          logIn(ToBroker.parseFrom(message));
        } else if (!conversation.pool.tokens().isValid(tokenId)) {
          fail(Refusals.unauthenticated("the token was revoked or has expired"));
        } else {
          await(conversation.receive(message));
        }
      } catch (InvalidProtocolBufferException e) {
        fail(Refusals.badRequest("the broker cannot read this message"));
      } catch (RuntimeException e) {
        failed(e);
      }
    }
  }

  private void await(CompletableFuture<?> answered) {
    answering = true;
    boolean later = !answered.isDone();
    answered.whenComplete(
        (done, failure) -> {
          answering = false;
          if (failure != null) {
            failed(failure instanceof CompletionException ? failure.getCause() : failure);
          }
          if (later) {
            // Not from here: the pool may be in the middle of serving its waiting line.
            channel.eventLoop().execute(this::proceed);
          }
        });
  }

  private void failed(@Nullable Throwable failure) {
    if (!(failure instanceof RefusedException refused)) {
      LOG.error("a request from {} failed; please report this", host(), failure);
      fail(Refusals.unavailable("the broker failed; see its log"));
    } else if (conversation != null && conversation.outlivesRefusal()) {
      refuse(refused);
    } else {
      fail(refused);
    }
  }

  private void fail(RefusedException refused) {
    if (!closing) {
      refuse(refused);
      hangUp();
    }
  }

  private void refuse(RefusedException refused) {
    Refusal refusal = refused.refusal();
    if (conversation != null) {
      send(conversation.wrap(refusal));
    } else if (greeted) {
      send(FromBroker.newBuilder().setRefusal(refusal).build());
    } else {
      send(GreetingReply.newBuilder().setVersion(Frames.VERSION).setRefusal(refusal).build());
    }
  }

  private void greet(Greeting greeting) {
    if (greeting.getService() != Service.SERVICE_BROKER) {
      throw Refusals.badRequest("this is a broker's port, not an agent's; check --advertise");
    }
    Frames.requireVersion(greeting.getVersion(), "broker");
    leadingPool();
    boolean tls = greeting.getWantsTls() || !Address.isLocal(channel.remoteAddress());
    send(GreetingReply.newBuilder().setVersion(Frames.VERSION).setTls(tls).build());
    greeted = true;
    if (tls) {
      if (codec.hasUnreadInput()) {
        // Bytes that came in clear must not pass for ones that came under TLS.
        drop();
        return;
      }
      channel.pipeline().addFirst(switchboard.newTlsHandler(channel));
      // Later, as the codec is still in the middle of the Greeting.
      channel.eventLoop().execute(() -> Tls.feed(channel, greeting.getTlsHello()));
    }
  }

  private void logIn(ToBroker message) {
    if (!message.hasLogin()) {
      throw Refusals.unauthenticated("log in first");
    }
    Login login = message.getLogin();
    Pool leading = leadingPool();
    TokenInfo token;
    try {
      token =
          login.getPurpose() == Login.Purpose.PURPOSE_JOIN
              ? leading.invitations().authenticate(login.getToken())
              : leading.tokens().authenticate(login.getToken());
      checkRole(token.getRole(), login.getPurpose());
    } catch (RefusedException e) {
      switchboard.countRefusedLogin();
      if (switchboard.mayLogRefusal()) {
        LOG.warn(
            "refused a login from {}: {}",
            host().isEmpty() ? "a Unix socket" : host(),
            e.getMessage());
      }
      throw e;
    }
    Conversation next =
        switch (login.getPurpose()) {
          case PURPOSE_JOB -> new JobConversation(this, leading, token);
          case PURPOSE_AGENT -> new AgentConversation(this, leading, token);
          case PURPOSE_ADMIN -> new AdminConversation(this, leading, token);
          case PURPOSE_JOIN -> new JoinConversation(this, leading, token);
          case UNRECOGNIZED -> throw Refusals.badRequest("this broker is too old; upgrade it");
        };
    // Address translation mostly keeps the port, and passes on what the caller's kernel sends.
    int port = channel.remoteAddress() instanceof InetSocketAddress tcp ? tcp.getPort() : 0;
    if (port != login.getLocalPort()) {
      parting = Parting.CUT_OFF;
    }
    switchboard.loggedIn(token.getId(), this);
    switchboard.lobby().leave(channel);
    tokenId = token.getId();
    conversation = next;
    codec.limit(next.maxMessageBytes);
    send(
        FromBroker.newBuilder()
            .setLoggedIn(LoggedIn.newBuilder().setTenant(token.getTenant()))
            .build());
  }

  private static void checkRole(Role role, Login.Purpose purpose) {
    if (purpose == Login.Purpose.PURPOSE_AGENT && role != Role.ROLE_AGENT) {
      throw Refusals.forbidden(
          "a token of role " + Tokens.word(role) + " cannot register a node. Use agent.token");
    }
    if (purpose != Login.Purpose.PURPOSE_AGENT && role == Role.ROLE_AGENT) {
      throw Refusals.forbidden(
          "a token of role agent only registers nodes. Use client.token or admin.token");
    }
  }

  private Pool leadingPool() {
    Pool leading = switchboard.pool();
    if (leading == null) {
      throw Refusals.unavailable("this broker does not lead; list all the pool's brokers");
    }
    return leading;
  }
}
