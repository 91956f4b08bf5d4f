package org.clpool.broker.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.clpool.broker.net.Switchboard;
import org.clpool.broker.pool.Pool;
import org.clpool.proto.Address;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Role;
import org.clpool.proto.TokenInfo;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * /healthz, /metrics, /status.json, /history.json and the page, read-only. One port speaks both
 * HTTP and HTTPS; off loopback, plain HTTP gets only /healthz, so that nothing invites a token in
 * clear. A connection serves one request, and stays in the lobby, which bounds its time.
 */
public final class StatusServer {
  private static final Logger LOG = LoggerFactory.getLogger(StatusServer.class);
  private static final String TEXT = "text/plain; charset=utf-8";
  private static final String HTML = "text/html; charset=utf-8";
  private static final String SCRIPT = "text/javascript; charset=utf-8";
  private static final String BEARER = "Bearer ";
  private static final byte TLS_HANDSHAKE = 22;

  private final byte[] page = resource("index.html");
  private final byte[] script = resource("page.js");
  private final byte[] chart = resource("chart.js");
  private final byte[] style = resource("page.css");
  private final Switchboard switchboard;
  private final BooleanSupplier healthy;

  public StatusServer(Switchboard switchboard, BooleanSupplier healthy) {
    this.switchboard = switchboard;
    this.healthy = healthy;
  }

  /** For each accepted socket. */
  public ChannelHandler acceptor() {
    return new ChannelInitializer<>() {
      @Override
      protected void initChannel(Channel channel) {
        switchboard.lobby().enter(channel);
        channel.pipeline().addLast(new TlsDetector(), new HttpServerCodec(), new Exchange());
      }
    };
  }

  private FullHttpResponse answer(HttpRequest request, boolean confidential) {
    if (request.decoderResult().isFailure()) {
      return text(HttpResponseStatus.BAD_REQUEST, "this is not an HTTP request");
    }
    if (!List.of(HttpMethod.GET, HttpMethod.HEAD).contains(request.method())) {
      FullHttpResponse response = text(HttpResponseStatus.METHOD_NOT_ALLOWED, "read-only");
      response.headers().set(HttpHeaderNames.ALLOW, "GET, HEAD");
      return response;
    }
    String path = request.uri().split("\\?", 2)[0];
    if (path.equals("/healthz")) {
      return healthy.getAsBoolean()
          ? text(HttpResponseStatus.OK, switchboard.pool() == null ? "standby" : "ok")
          : text(HttpResponseStatus.SERVICE_UNAVAILABLE, "etcd is out of reach");
    }
    if (!confidential) {
      return text(
          HttpResponseStatus.FORBIDDEN,
          "Use https:// on this port, or an SSH tunnel, so that no token crosses in clear.");
    }
    return switch (path) {
      case "/page.js" -> response(HttpResponseStatus.OK, SCRIPT, script);
      case "/chart.js" -> response(HttpResponseStatus.OK, SCRIPT, chart);
      case "/page.css" -> response(HttpResponseStatus.OK, "text/css; charset=utf-8", style);
      case "/", "/status.json", "/history.json", "/metrics" -> guarded(path, request);
      default -> text(HttpResponseStatus.NOT_FOUND, "try /, /status.json, /metrics or /healthz");
    };
  }

  private FullHttpResponse guarded(String path, HttpRequest request) {
    Pool pool = switchboard.pool();
    if (pool == null) {
      return text(HttpResponseStatus.SERVICE_UNAVAILABLE, "this broker stands by; ask the leader");
    }
    TokenInfo admin = admin(pool, request.headers().get(HttpHeaderNames.AUTHORIZATION, ""));
    if (admin == null) {
      // The page holds no data. It asks for the token, and then fetches /status.json.
      FullHttpResponse response =
          path.equals("/")
              ? response(HttpResponseStatus.UNAUTHORIZED, HTML, page)
              : text(HttpResponseStatus.UNAUTHORIZED, "send 'Authorization: Bearer ADMIN_TOKEN'");
      response.headers().set(HttpHeaderNames.WWW_AUTHENTICATE, "Bearer realm=\"clpool\"");
      return response;
    }
    return switch (path) {
      case "/metrics" ->
          response(
              HttpResponseStatus.OK,
              Metrics.CONTENT_TYPE,
              Metrics.render(pool, pool.status(admin), switchboard.refusedLogins()));
      case "/status.json" -> json(StatusJson.pool(pool.status(admin)));
      case "/history.json" -> json(ActivityJson.history(pool.history()));
      default -> response(HttpResponseStatus.OK, HTML, page);
    };
  }

  private @Nullable TokenInfo admin(Pool pool, String authorization) {
    if (!authorization.regionMatches(true, 0, BEARER, 0, BEARER.length())) {
      return null;
    }
    try {
      TokenInfo token = pool.tokens().authenticate(authorization.substring(BEARER.length()));
      return token.getRole() == Role.ROLE_ADMIN ? token : null;
    } catch (RefusedException e) {
      switchboard.countRefusedLogin();
      return null;
    }
  }

  private static FullHttpResponse json(JsonObject body) {
    return response(HttpResponseStatus.OK, "application/json", body.toString().getBytes(UTF_8));
  }

  private static FullHttpResponse text(HttpResponseStatus status, String line) {
    return response(status, TEXT, (line + "\n").getBytes(UTF_8));
  }

  private static FullHttpResponse response(HttpResponseStatus status, String type, byte[] body) {
    FullHttpResponse response =
        new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, status, Unpooled.wrappedBuffer(body));
    response
        .headers()
        .set(HttpHeaderNames.CONTENT_TYPE, type)
        .setInt(HttpHeaderNames.CONTENT_LENGTH, body.length)
        .set(HttpHeaderNames.CONNECTION, "close")
        .set(HttpHeaderNames.CACHE_CONTROL, "no-store")
        .set("x-content-type-options", "nosniff")
        .set(
            HttpHeaderNames.CONTENT_SECURITY_POLICY,
            "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
                + " img-src data:; form-action 'none'; frame-ancestors 'none'");
    return response;
  }

  private static byte[] resource(String name) {
    try (InputStream in = Objects.requireNonNull(StatusServer.class.getResourceAsStream(name))) {
      return in.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private final class TlsDetector extends ByteToMessageDecoder {
    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
      if (in.getByte(in.readerIndex()) == TLS_HANDSHAKE) {
        context.pipeline().replace(this, "tls", switchboard.newTlsHandler(context.channel()));
      } else {
        context.pipeline().remove(this);
      }
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private final class Exchange extends SimpleChannelInboundHandler<HttpObject> {
    private boolean answered;

    @Override
    protected void channelRead0(ChannelHandlerContext context, HttpObject message) {
      if (message instanceof HttpRequest request && !answered) {
        answered = true;
        boolean confidential =
            context.pipeline().get(SslHandler.class) != null
                || Address.isLocal(context.channel().remoteAddress());
        context
            .writeAndFlush(answer(request, confidential))
            .addListener(ChannelFutureListener.CLOSE);
      }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      LOG.debug("an HTTP request failed", cause);
      context.close();
    }
  }
}
