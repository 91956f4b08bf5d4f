package org.clpool.worker.queue;

import static org.clpool.worker.ProtocolViolation.require;

import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.clpool.proto.Command;
import org.clpool.proto.Data;
import org.clpool.proto.Pull;
import org.clpool.worker.Limits;
import org.clpool.worker.ProtocolViolation;
import org.clpool.worker.codec.PlainCommand;
import org.clpool.worker.codec.PlainLaunch;
import org.clpool.worker.codec.PlainRegion;
import org.clpool.worker.codec.Work;
import org.clpool.worker.device.Device;
import org.clpool.worker.link.Outbox;
import org.clpool.worker.link.ShimLink;
import org.clpool.worker.memory.Area;
import org.clpool.worker.memory.Memory;
import org.clpool.worker.memory.ObjectTable;
import org.clpool.worker.memory.Storage;
import org.clpool.worker.microprogram.Runs;
import org.clpool.worker.peer.Peers;

/** A session's queues and commands. The reader calls, unless a method says otherwise. */
public final class Commands {
  /** What queues need of their session. Any thread may call. */
  public interface Owner {
    /** Sends what kernels have printed so far. */
    void flushKernelOutput();

    /** A queue cannot go on. */
    void failed(Throwable cause);
  }

  private final ShimLink link;
  private final ObjectTable objects;
  private final Storage storage;
  private final Peers peers;
  private final boolean limitsKernelTime;
  private final Owner owner;
  private final Runs microprograms;
  private final Ledger ledger = new Ledger();
  private final Set<CommandQueue> queues = ConcurrentHashMap.newKeySet();
  private final AtomicLong launches = new AtomicLong();

  public Commands(
      ShimLink link,
      ObjectTable objects,
      Storage storage,
      Peers peers,
      boolean limitsKernelTime,
      Owner owner) {
    this.link = link;
    this.objects = objects;
    this.storage = storage;
    this.peers = peers;
    this.limitsKernelTime = limitsKernelTime;
    this.owner = owner;
    microprograms = new Runs(link.outbox(), objects, limitsKernelTime);
  }

  public Runs microprograms() {
    return microprograms;
  }

  public CommandQueue createQueue(Device device, boolean profiling) {
    require(
        queues.size() < Limits.QUEUES,
        "the program holds more than " + Limits.QUEUES + " queues on one node; release some");
    CommandQueue queue = new CommandQueue(device, profiling, this);
    queues.add(queue);
    return queue;
  }

  /** Checks a command, and adds it to its queue. */
  public void submit(PlainCommand message, int payloadSize) throws IOException {
    CommandQueue queue = objects.get(message.queue(), CommandQueue.class);
    require(!message.profile() || queue.isProfiling(), "a queue was made without profiling");
    require(
        payloadSize == 0 || message.work() instanceof Work.Write,
        "a command other than a write has a payload");
    Operation operation = operation(message, queue, payloadSize);
    QueuedCommand command = new QueuedCommand(message, queue, operation, payloadSize);
    ledger.enter(command, message);
    Runnable runner = queue.add(command);
    if (runner != null) {
      link.inbox().defer(runner);
    }
  }

  /** Takes in a part of a write. */
  public void receive(Data data, int payloadSize) throws IOException {
    QueuedCommand command = ledger.find(data.getCommand());
    if (command == null || !(command.operation instanceof BulkWrite write)) {
      throw new ProtocolViolation("bytes have come for a command that takes none");
    }
    write.receive(data, payloadSize, link.inbox());
  }

  /** Any thread may call. */
  public long launches() {
    return launches.get() + microprograms.launches();
  }

  /** For how long the oldest running kernel has been waited for. Any thread may call. */
  public long longestKernelNanos() {
    long plain = queues.stream().mapToLong(CommandQueue::kernelNanos).max().orElse(0);
    return Math.max(plain, microprograms.longestKernelNanos());
  }

  private Operation operation(PlainCommand message, CommandQueue queue, int payloadSize)
      throws IOException {
    Device device = queue.device();
    Work work = message.work();
    if (work instanceof PlainLaunch launch) {
      launches.incrementAndGet();
      return new LaunchOperation(launch, device, objects);
    } else if (work instanceof Work.Write write) {
      return write(message, own(write.target(), device), queue, payloadSize);
    } else if (work instanceof Work.Read read) {
      return read(message.id(), own(read.source(), device));
    } else if (work instanceof Work.Copy copy) {
      return new CopyOperation(area(copy.source()), own(copy.target(), device), storage);
    } else if (work instanceof Work.Fill fill) {
      return new FillOperation(own(fill.target(), device), fill.pattern());
    } else if (work instanceof Work.Marker) {
      return MarkerOperation.INSTANCE;
    }
    return rare(((Work.Rare) work).command(), device);
  }

  private Operation rare(Command command, Device device) {
    return switch (command.getKindCase()) {
      case MICRO_RUN ->
          new MicroprogramOperation(
              microprograms.admit(command.getId(), command.getMicroRun(), device), this);
      case PULL -> pull(command.getPull(), device);
      case KIND_NOT_SET -> throw new ProtocolViolation("a command is of no known kind");
      case LAUNCH, WRITE, READ, COPY, FILL, MARKER ->
          throw new IllegalArgumentException(command.getKindCase() + " has a record of its own");
    };
  }

  private Operation write(PlainCommand message, Area target, CommandQueue queue, int payloadSize)
      throws IOException {
    if (payloadSize == 0) {
      return new BulkWrite(message.id(), target, link.outbox());
    }
    require(payloadSize == target.bytes(), "a write's payload is not its region's size");
    long address = target.directAddress();
    if (address != 0
        && message.needs().length + message.after().length == 0
        && !message.profile()
        && queue.isIdle()) {
      // Its turn has come. A frame that is cut short comes again with the same bytes.
      link.inbox().readPayload(address);
      return MarkerOperation.INSTANCE;
    }
    return new InlineWrite(target, link.inbox());
  }

  private Operation read(long id, Area source) {
    return source.bytes() <= SmallRead.MAX_BYTES
        ? new SmallRead(id, source)
        : new BulkRead(id, source, link.outbox());
  }

  private Operation pull(Pull pull, Device device) {
    return new PullOperation(
        peers.get(pull.getPeer()), pull.getSource(), own(PlainRegion.of(pull.getTarget()), device));
  }

  private Area area(PlainRegion region) {
    return Area.of(objects.get(region.memory(), Memory.class), region);
  }

  private Area own(PlainRegion region, Device device) {
    Area area = area(region);
    require(area.memory().device().equals(device), "a command names memory of another device");
    return area;
  }

  // The rest is for the queues' threads.

  Ledger ledger() {
    return ledger;
  }

  Outbox outbox() {
    return link.outbox();
  }

  void freeSocket() {
    link.freeSocket();
  }

  long spinNanos() {
    return link.spinNanos();
  }

  boolean limitsKernelTime() {
    return limitsKernelTime;
  }

  void flushKernelOutput() {
    owner.flushKernelOutput();
  }

  void failed(Throwable cause) {
    owner.failed(cause);
  }

  void forget(CommandQueue queue) {
    queues.remove(queue);
  }
}
