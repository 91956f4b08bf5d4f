package org.clpool.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.clpool.worker.TestShim.launching;
import static org.clpool.worker.TestShim.range;
import static org.clpool.worker.TestShim.reading;
import static org.clpool.worker.TestShim.writing;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import org.clpool.proto.Build;
import org.clpool.proto.Command;
import org.clpool.proto.CreateQueue;
import org.clpool.proto.CreateSubBuffer;
import org.clpool.proto.Data;
import org.clpool.proto.Marker;
import org.clpool.proto.Request;
import org.clpool.proto.ToWorker;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.device.PayloadPath;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Whatever the protocol forbids ends the session with a Fatal that names it. */
class ViolationTest {
  private static final int SIZE = 1 << 20;
  private static final String ZERO = "0000000000000000";

  private interface Offence {
    void commit(TestShim shim, long buffer) throws IOException;
  }

  @TestFactory
  List<DynamicTest> frames() {
    return List.of(
        raw("over 128 MiB", "ffffffff00000000" + ZERO + ZERO),
        raw("over 1 MiB", "0000000001001000" + ZERO + ZERO),
        raw("out of sequence", ZERO + "6300000000000000" + ZERO),
        raw("has no sequence number", "0200000000000000" + ZERO + ZERO + "1a00"),
        raw("never sent", ZERO + ZERO + "6300000000000000"),
        raw("cannot be decoded", "0100000000000000" + ZERO + ZERO + "ff"));
  }

  @TestFactory
  List<DynamicTest> objects() {
    return List.of(
        refused("names no Memory", (shim, buffer) -> shim.submit(reading(range(shim.queue, 0, 1)))),
        refused("names nothing", (shim, buffer) -> shim.release(999)),
        refused(
            "in use",
            (shim, buffer) ->
                createQueue(
                    shim, CreateQueue.newBuilder().setId(buffer).setDevice(shim.node.device))),
        refused(
            "no right to device 77",
            (shim, buffer) -> createQueue(shim, CreateQueue.newBuilder().setId(99).setDevice(77))),
        refused(
            "that came from a binary",
            (shim, buffer) -> {
              Build.Builder build = TestShim.building("", "").addInputs(shim.program(TestShim.ADD));
              build.setId(99).setDevice(shim.node.device);
              shim.send(ToWorker.newBuilder().setRequest(Request.newBuilder().setBuild(build)));
            }),
        refused(
            "outside its parent",
            (shim, buffer) -> {
              CreateSubBuffer.Builder part = CreateSubBuffer.newBuilder().setId(99).setAccess(1);
              part.setParent(buffer).setOffset(-128).setSize(256);
              shim.send(ToWorker.newBuilder().setCreateSubBuffer(part));
            }));
  }

  @TestFactory
  List<DynamicTest> commands() {
    return List.of(
        refused(
            "outside its buffer", (shim, buffer) -> shim.submit(reading(range(buffer, 1, SIZE)))),
        refused(
            "not its region's size",
            (shim, buffer) -> shim.submit(writing(range(buffer, 0, 4)), new byte[8])),
        refused("takes none", (shim, buffer) -> sendData(shim, 999, 0)),
        refused(
            "pass their grant",
            (shim, buffer) -> {
              long write = shim.submit(writing(range(buffer, 0, 4)));
              shim.serve();
              sendData(shim, write, 0);
            }),
        refused(
            "wrong number of arguments",
            (shim, buffer) -> {
              Command.Builder launch = launching(shim.program(TestShim.ADD), buffer, 1);
              launch.getLaunchBuilder().removeArguments(1);
              shim.submit(launch);
            }),
        refused(
            "over 4,096 open commands",
            (shim, buffer) -> {
              shim.submit(writing(range(buffer, 0, SIZE)));
              for (int i = 0; i < Limits.COMMANDS_PER_QUEUE; i++) {
                shim.submit(Command.newBuilder().setMarker(Marker.getDefaultInstance()));
              }
            }));
  }

  private static void createQueue(TestShim shim, CreateQueue.Builder queue) throws IOException {
    shim.send(ToWorker.newBuilder().setCreateQueue(queue));
  }

  private static void sendData(TestShim shim, long command, long offset) throws IOException {
    Data.Builder data = Data.newBuilder().setCommand(command).setOffset(offset).setSize(8);
    shim.link.send(ToWorker.newBuilder().setData(data), new byte[8]);
  }

  private static DynamicTest raw(String cause, String hex) {
    return refused(cause, (shim, buffer) -> shim.link.write(HexFormat.of().parseHex(hex)));
  }

  private static DynamicTest refused(String cause, Offence offence) {
    return dynamicTest(
        cause,
        () -> {
          try (TestNode node = new TestNode(PayloadPath.AUTO)) {
            TestShim shim = new TestShim(node);
            offence.commit(shim, shim.createBuffer(SIZE));
            assertThat(shim.awaitFatal()).contains(cause);
            assertThat(node.ended.join()).contains(cause);
          }
        });
  }
}
