package org.clpool.worker.transport;

import static org.clpool.worker.engine.contract.ProtocolViolation.require;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnsafeByteOperations;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import org.clpool.proto.Frames;
import org.clpool.proto.ToWorker;
import org.clpool.worker.engine.contract.Landing;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.os.Native;
import org.jspecify.annotations.Nullable;

/** Turns the bytes of one connection from the shim into messages. Used inside the loop. */
public final class Inbox {
  private static final int ACKNOWLEDGE_FRAMES = 256;
  private static final int ACKNOWLEDGE_BYTES = 1 << 20;

  /** Acts on the shim's messages. It must not block. */
  public interface Handler {
    /** Takes one message, exactly once, or says where its payload belongs. */
    @Nullable Landing handle(ToWorker message, int payloadSize);
  }

  private final Intake intake;
  private final Outbox outbox;
  private final Handler handler;
  private final AtomicLong receivedBytes;
  private final ByteBuf headerBytes = Unpooled.wrappedBuffer(new byte[Frames.HEADER_BYTES]);
  private @Nullable Landing landing;
  private long lastOwed;
  private long bytesSinceTold;
  private boolean leaving;

  Inbox(Intake intake, Outbox outbox, Handler handler, AtomicLong receivedBytes) {
    this.intake = intake;
    this.outbox = outbox;
    this.handler = handler;
    this.receivedBytes = receivedBytes;
  }

  /** Reads the connection's first frame, and no other until {@link #start}. */
  void readFirst(BiConsumer<Header, ToWorker> then) {
    readFrame(Limits.HANDSHAKE_MESSAGE_BYTES, "the first frame is too large", then);
  }

  void start() {
    readFrame(
        Limits.MESSAGE_BYTES, "a message is over 128 MiB, or a payload over 1 MiB", this::take);
  }

  /** Drops the frame that is unfinished, and all after it. */
  void stop() {
    intake.stop();
    if (landing != null) {
      landing.cutShort().run();
      landing = null;
    }
  }

  boolean isLeaving() {
    return leaving;
  }

  private void readFrame(int maxBytes, String otherwise, BiConsumer<Header, ToWorker> then) {
    intake.fill(
        headerBytes,
        () -> {
          Header header = Header.read(headerBytes);
          require(header.fits(maxBytes), otherwise);
          byte[] message = new byte[header.messageSize()];
          intake.fill(Unpooled.wrappedBuffer(message), () -> then.accept(header, parse(message)));
        });
  }

  private void take(Header header, ToWorker message) {
    outbox.acknowledge(header.acknowledgement());
    int payloadSize = header.payloadSize();
    if (header.sequence() == 0) {
      require(payloadSize == 0, "a frame with no sequence number has a payload");
      takeUnnumbered(message.getKindCase());
      next(header);
      return;
    }
    require(header.sequence() == outbox.received() + 1, "a frame is out of sequence");
    Landing place = handler.handle(message, payloadSize);
    if (place == null) {
      require(payloadSize == 0, "a message has a payload that it must not have");
      taken(header, message);
      return;
    }
    landing = place;
    intake.fill(
        Unpooled.wrappedBuffer(Native.view(place.address(), payloadSize)),
        () -> {
          landing = null;
          place.arrived().run();
          taken(header, message);
        });
  }

  private void takeUnnumbered(ToWorker.KindCase kind) {
    switch (kind) {
      case PING -> outbox.owe(true);
      case LEAVING -> leaving = true;
      case KIND_NOT_SET -> {}
      default -> throw new ProtocolViolation(kind + " has no sequence number");
    }
  }

  private void taken(Header header, ToWorker message) {
    outbox.setReceived(header.sequence());
    // A command's Done is its acknowledgement, and queues bound the bytes that wait for one.
    long bytes = header.frameBytes() - (message.hasCommand() ? header.payloadSize() : 0);
    long unacknowledged = header.sequence() - Math.max(lastOwed, outbox.told());
    bytesSinceTold = unacknowledged <= 1 ? bytes : bytesSinceTold + bytes;
    if (message.getData().getAcknowledge()
        || unacknowledged >= ACKNOWLEDGE_FRAMES
        || bytesSinceTold >= ACKNOWLEDGE_BYTES) {
      lastOwed = header.sequence();
      outbox.owe(false);
    }
    next(header);
  }

  private void next(Header finished) {
    receivedBytes.addAndGet(finished.frameBytes());
    start();
  }

  private static ToWorker parse(byte[] message) {
    try {
      // The array is this message's own, so a source or a binary need not be copied out of it.
      CodedInputStream input = UnsafeByteOperations.unsafeWrap(message).newCodedInput();
      input.enableAliasing(true);
      return ToWorker.parser().parseFrom(input);
    } catch (InvalidProtocolBufferException e) {
      throw new ProtocolViolation("a message cannot be decoded: " + e.getMessage());
    }
  }
}
