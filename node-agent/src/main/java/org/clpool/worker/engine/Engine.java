package org.clpool.worker.engine;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.clpool.proto.Assignment;
import org.clpool.proto.CreateBuffer;
import org.clpool.proto.CreateImage;
import org.clpool.proto.CreateQueue;
import org.clpool.proto.CreateRecording;
import org.clpool.proto.CreateSampler;
import org.clpool.proto.CreateSubBuffer;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.MissingDevice;
import org.clpool.proto.ToWorker;
import org.clpool.proto.TurnRequest;
import org.clpool.proto.Usage;
import org.clpool.worker.engine.contract.Landing;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.contract.Quota;
import org.clpool.worker.engine.contract.Runner;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.Buffer;
import org.clpool.worker.engine.memory.Image;
import org.clpool.worker.engine.memory.Memory;
import org.clpool.worker.engine.memory.ObjectTable;
import org.clpool.worker.engine.memory.Sampler;
import org.clpool.worker.engine.memory.Storage;
import org.clpool.worker.engine.memory.SubBuffer;
import org.clpool.worker.engine.queue.Commands;
import org.clpool.worker.engine.queue.Recording;
import org.clpool.worker.engine.turn.Gates;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One session's objects and queues. It hands each of the shim's messages to its part. */
public final class Engine {
  private static final Logger LOG = LoggerFactory.getLogger(Engine.class);

  private final Map<Integer, Device> devices = new HashMap<>();
  private final List<MissingDevice> missing = new ArrayList<>();
  private final ObjectTable objects = new ObjectTable();
  private final Runnable sweep = objects::sweep;
  private final Runner runner;
  private final Storage storage;
  private final Gates gates;
  private final Commands commands;
  private final Requests requests;

  /** {@code all} holds the devices that this process sees, leased or not. */
  public Engine(
      List<Device> all,
      Assignment assignment,
      Shim shim,
      Runner runner,
      Quota quota,
      Consumer<TurnRequest> agent,
      Commands.Owner owner) {
    this.runner = runner;
    Map<Device, DeviceRight> rights = new HashMap<>();
    for (DeviceRight right : assignment.getDevicesList()) {
      Device device =
          all.stream().filter(d -> d.id().equals(right.getId())).findFirst().orElse(null);
      if (device == null) {
        missing.add(reportMissing(right));
      } else {
        devices.put(right.getIndex(), device);
        rights.put(device, right);
      }
    }
    storage = new Storage(rights, assignment.getSwapping(), quota, shim, objects);
    gates = new Gates(rights, assignment.getSharedDevicesList(), agent, runner);
    boolean limited = assignment.getKernelTimeLimitMs() != 0;
    commands = new Commands(shim, runner, objects, storage, gates, limited, owner);
    requests = new Requests(shim, runner, objects, storage, this::device, owner::failed);
  }

  /** For the reader: takes one message, or says where its payload belongs. */
  public @Nullable Landing handle(ToWorker message, int payloadSize) {
    switch (message.getKindCase()) {
      case COMMAND -> {
        return commands.submit(message.getCommand(), payloadSize);
      }
      case DATA -> {
        return commands.receive(message.getData(), payloadSize);
      }
      case CREATE_BUFFER -> create(message.getCreateBuffer());
      case CREATE_SUB_BUFFER -> create(message.getCreateSubBuffer());
      case CREATE_IMAGE -> create(message.getCreateImage());
      case CREATE_SAMPLER -> create(message.getCreateSampler());
      case CREATE_QUEUE -> create(message.getCreateQueue());
      case CREATE_RECORDING -> create(message.getCreateRecording());
      case RECORD_STEP -> commands.record(message.getRecordStep());
      case RECALL -> commands.recall(message.getRecall().getBefore());
      case RELEASE -> release(message.getRelease().getId());
      case REQUEST -> requests.submit(message.getRequest());
      case MICRO_CONTROL -> commands.microprograms().control(message.getMicroControl());
      default -> throw new ProtocolViolation(message.getKindCase() + " has a sequence number");
    }
    return null;
  }

  public ObjectTable objects() {
    return objects;
  }

  public Storage storage() {
    return storage;
  }

  public Commands commands() {
    return commands;
  }

  public Gates gates() {
    return gates;
  }

  /** The leased devices that this process does not see. */
  public List<MissingDevice> missing() {
    return missing;
  }

  /** Any thread may call. */
  public Usage.Builder usage() {
    return Usage.newBuilder()
        .addAllMemory(storage.usedBytes())
        .setLaunches(commands.launches())
        .addAllWork(gates.work());
  }

  /** Frees what an ended session's program has released, for a process that goes on. */
  public void trim() {
    objects.sweep();
    storage.trim();
  }

  private static MissingDevice reportMissing(DeviceRight right) {
    String reason =
        "its worker cannot find the leased device "
            + right.getId()
            + ". The node's devices or drivers have changed; restart its agent, and then the job";
    LOG.warn("A session lacks a device: {}", reason);
    return MissingDevice.newBuilder().setDevice(right.getIndex()).setReason(reason).build();
  }

  private void create(CreateBuffer request) {
    Device device = device(request.getDevice());
    objects.add(request.getId(), Buffer.of(device, storage, objects, request));
  }

  private void create(CreateSubBuffer request) {
    Buffer parent = objects.get(request.getParent(), Buffer.class);
    objects.add(request.getId(), new SubBuffer(parent, request));
  }

  private void create(CreateImage request) {
    Memory buffer =
        request.getBuffer() == 0 ? null : objects.get(request.getBuffer(), Memory.class);
    objects.add(request.getId(), new Image(device(request.getDevice()), storage, request, buffer));
  }

  private void create(CreateSampler request) {
    objects.add(request.getId(), new Sampler(device(request.getDevice()), request));
  }

  private void create(CreateQueue request) {
    Device device = device(request.getDevice());
    objects.add(request.getId(), commands.createQueue(device, request));
  }

  private void create(CreateRecording request) {
    objects.add(request.getId(), new Recording(device(request.getDevice())));
  }

  private void release(long id) {
    if (commands.forgetPeer(id)) {
      return;
    }
    if (objects.remove(id) instanceof Memory memory && memory.bytes() >= Buffer.HOST_BACKED_BYTES) {
      // Another session may be waiting for the room, so this must not wait for a long kernel.
      runner.defer(sweep);
    } else {
      runner.deferChore(sweep);
    }
  }

  private Device device(int index) {
    Device device = devices.get(index);
    if (device == null) {
      throw new ProtocolViolation("the lease gives no right to device " + index + " of this node");
    }
    return device;
  }
}
