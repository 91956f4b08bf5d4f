package org.clpool.worker;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.clpool.proto.Argument;
import org.clpool.proto.Build;
import org.clpool.proto.Command;
import org.clpool.proto.CreateBuffer;
import org.clpool.proto.CreateQueue;
import org.clpool.proto.Data;
import org.clpool.proto.Done;
import org.clpool.proto.Grant;
import org.clpool.proto.Launch;
import org.clpool.proto.Read;
import org.clpool.proto.Region;
import org.clpool.proto.Release;
import org.clpool.proto.Reply;
import org.clpool.proto.Request;
import org.clpool.proto.ToShim;
import org.clpool.proto.ToWorker;
import org.clpool.proto.Write;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.engine.contract.Limits;

/** A small single-threaded shim, which drives a {@link TestNode} over a socket. */
final class TestShim {
  static final byte[] NO_PAYLOAD = new byte[0];
  static final String ADD = "kernel void add(global uint *a, uint n) { a[get_global_id(0)] += n; }";

  final TestNode node;
  final TestLink link;
  final long queue;
  final Map<Long, Done> done = new HashMap<>();
  final ByteArrayOutputStream output = new ByteArrayOutputStream();
  private final Map<Long, Reply> replies = new HashMap<>();
  private final Map<Long, byte[]> toWrite = new HashMap<>();
  private final Map<Long, ByteArrayOutputStream> beingRead = new HashMap<>();
  private long lastId;

  TestShim(TestNode node) throws IOException {
    this(node, false);
  }

  TestShim(TestNode node, boolean tls) throws IOException {
    this.node = node;
    link = new TestLink(node, tls);
    queue = createQueue();
  }

  long newId() {
    return ++lastId;
  }

  void send(ToWorker.Builder message) throws IOException {
    link.send(message, NO_PAYLOAD);
  }

  long createQueue() throws IOException {
    CreateQueue.Builder create = CreateQueue.newBuilder().setId(newId()).setProfiling(true);
    send(ToWorker.newBuilder().setCreateQueue(create.setDevice(node.device)));
    return create.getId();
  }

  long createBuffer(long size) throws IOException {
    CreateBuffer.Builder create = CreateBuffer.newBuilder().setId(newId()).setSize(size);
    create.setDevice(node.device).setAccess(Cl.MEM_READ_WRITE);
    send(ToWorker.newBuilder().setCreateBuffer(create));
    return create.getId();
  }

  void release(long id) throws IOException {
    send(ToWorker.newBuilder().setRelease(Release.newBuilder().setId(id)));
  }

  /** Sends a command, to the first queue unless it names another. */
  long submit(Command.Builder command, byte[] payload) throws IOException {
    command.setId(newId()).setQueue(command.getQueue() == 0 ? queue : command.getQueue());
    link.send(ToWorker.newBuilder().setCommand(command), payload);
    return command.getId();
  }

  long submit(Command.Builder command) throws IOException {
    return submit(command, NO_PAYLOAD);
  }

  Done run(Command.Builder command) throws IOException {
    return await(submit(command.setReport(true)));
  }

  void succeed(Command.Builder command) throws IOException {
    assertWell(run(command));
  }

  Done await(long command) throws IOException {
    while (!done.containsKey(command)) {
      serve();
    }
    return Objects.requireNonNull(done.get(command));
  }

  Done tryWrite(Region.Builder target, byte[] bytes) throws IOException {
    boolean inline = bytes.length <= 64 << 10;
    long id = submit(writing(target).setReport(true), inline ? bytes : NO_PAYLOAD);
    toWrite.put(id, bytes);
    Done end = await(id);
    toWrite.remove(id);
    return end;
  }

  void write(Region.Builder target, byte[] bytes) throws IOException {
    assertWell(tryWrite(target, bytes));
  }

  byte[] read(Region.Builder source) throws IOException {
    return bytesOf(submit(reading(source).setReport(true)));
  }

  byte[] bytesOf(long read) throws IOException {
    assertWell(await(read));
    return Objects.requireNonNull(beingRead.remove(read)).toByteArray();
  }

  int firstWord(long buffer) throws IOException {
    return ByteBuffer.wrap(read(range(buffer, 0, 4))).order(ByteOrder.LITTLE_ENDIAN).getInt();
  }

  Reply ask(Request.Builder request) throws IOException {
    send(ToWorker.newBuilder().setRequest(request.setId(newId())));
    while (!replies.containsKey(request.getId())) {
      serve();
    }
    return Objects.requireNonNull(replies.get(request.getId()));
  }

  /** Gives the step an id, which the caller can read from it afterwards. */
  Reply make(Build.Builder step) throws IOException {
    return ask(Request.newBuilder().setBuild(step.setId(newId()).setDevice(node.device)));
  }

  long program(Build.Builder step) throws IOException {
    Reply reply = make(step);
    assertThat(reply.getStatus()).as("%s", reply).isZero();
    return step.getId();
  }

  long program(String source) throws IOException {
    return program(building(source, ""));
  }

  /** Reads until the session ends, and returns why. */
  String awaitFatal() throws IOException {
    while (true) {
      ToShim message = link.receive().message();
      if (message.hasFatal()) {
        return message.getFatal().getMessage();
      }
    }
  }

  /** Takes in one frame, and answers it as a shim must. */
  void serve() throws IOException {
    TestLink.Received frame = link.receive();
    ToShim message = frame.message();
    switch (message.getKindCase()) {
      case DONE -> assertThat(done.put(message.getDone().getCommand(), message.getDone())).isNull();
      case REPLY -> replies.put(message.getReply().getRequest(), message.getReply());
      case OUTPUT -> message.getOutput().getText().writeTo(output);
      case GRANT -> fill(message.getGrant());
      case DATA -> take(message.getData(), frame.payload());
      case FATAL -> throw new IOException(message.getFatal().getMessage());
      default -> {}
    }
  }

  private void fill(Grant grant) throws IOException {
    byte[] bytes = toWrite.get(grant.getCommand());
    int end = (int) (grant.getOffset() + grant.getSize());
    for (int at = (int) grant.getOffset(); bytes != null && at < end; at += Limits.PAYLOAD_BYTES) {
      byte[] part = Arrays.copyOfRange(bytes, at, Math.min(end, at + Limits.PAYLOAD_BYTES));
      Data.Builder data = Data.newBuilder().setCommand(grant.getCommand());
      link.send(ToWorker.newBuilder().setData(data.setOffset(at).setSize(part.length)), part);
    }
  }

  private void take(Data data, byte[] payload) throws IOException {
    ByteArrayOutputStream bytes =
        beingRead.computeIfAbsent(data.getCommand(), id -> new ByteArrayOutputStream());
    assertThat(data.getOffset()).isEqualTo(bytes.size());
    bytes.writeBytes(payload);
    if (data.getAcknowledge()) {
      link.sendUnnumbered(ToWorker.newBuilder());
    }
  }

  static void assertWell(Done end) {
    assertThat(end.getStatus()).as(end.getReason()).isZero();
  }

  static Region.Builder range(long buffer, long offset, long size) {
    return Region.newBuilder()
        .setMemory(buffer)
        .setX(offset)
        .setWidth(size)
        .setHeight(1)
        .setDepth(1);
  }

  static Command.Builder writing(Region.Builder target) {
    return Command.newBuilder().setWrite(Write.newBuilder().setTarget(target));
  }

  static Command.Builder reading(Region.Builder source) {
    return Command.newBuilder().setRead(Read.newBuilder().setSource(source));
  }

  static Build.Builder building(String source, String options) {
    return Build.newBuilder()
        .setStep(Build.Step.STEP_BUILD)
        .setSource(ByteString.copyFrom(source, ISO_8859_1))
        .addAllOptions(
            Pattern.compile(" (?=-)")
                .splitAsStream(options)
                .filter(word -> !word.isEmpty())
                .map(word -> ByteString.copyFrom(word, ISO_8859_1))
                .toList());
  }

  /** One work-item of a program's first kernel, which takes a buffer and a number. */
  static Command.Builder launching(long program, long buffer, int number) {
    ByteBuffer value = ByteBuffer.allocate(4).order(ByteOrder.LITTLE_ENDIAN).putInt(number).flip();
    return Command.newBuilder()
        .setLaunch(
            Launch.newBuilder()
                .setProgram(program)
                .addArguments(Argument.newBuilder().setObject(buffer))
                .addArguments(Argument.newBuilder().setValue(ByteString.copyFrom(value)))
                .addGlobalSize(1));
  }
}
