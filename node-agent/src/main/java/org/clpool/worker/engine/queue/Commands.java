package org.clpool.worker.engine.queue;

import static org.clpool.worker.engine.contract.ProtocolViolation.require;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.clpool.proto.Command;
import org.clpool.proto.Copy;
import org.clpool.proto.CreateQueue;
import org.clpool.proto.Data;
import org.clpool.proto.Fill;
import org.clpool.proto.Peer;
import org.clpool.proto.Pull;
import org.clpool.proto.RecordStep;
import org.clpool.proto.Region;
import org.clpool.worker.engine.contract.Landing;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.contract.Runner;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.Area;
import org.clpool.worker.engine.memory.Memory;
import org.clpool.worker.engine.memory.ObjectTable;
import org.clpool.worker.engine.memory.Storage;
import org.clpool.worker.engine.microprogram.Runs;
import org.clpool.worker.engine.turn.Gates;
import org.jspecify.annotations.Nullable;

/** A session's queues and commands. The reader calls, unless a method says otherwise. */
public final class Commands {
  /** What queues need of their session. Any thread may call. */
  public interface Owner {
    /** Sends what kernels have printed so far. */
    void flushKernelOutput();

    /** A queue cannot go on. */
    void failed(Throwable cause);
  }

  // For the queues' threads too.
  final Shim shim;
  final Runner runner;
  final Storage storage;
  final Gates gates;
  final boolean limitsKernelTime;
  final Owner owner;
  final Ledger ledger = new Ledger();

  private final ObjectTable objects;
  private final Runs microprograms;
  private final Map<Long, PullSource> peers = new HashMap<>();
  private final Set<CommandQueue> queues = ConcurrentHashMap.newKeySet();
  private final AtomicLong launches = new AtomicLong();
  private volatile long recalledBefore;

  public Commands(
      Shim shim,
      Runner runner,
      ObjectTable objects,
      Storage storage,
      Gates gates,
      boolean limitsKernelTime,
      Owner owner) {
    this.shim = shim;
    this.runner = runner;
    this.objects = objects;
    this.storage = storage;
    this.gates = gates;
    this.limitsKernelTime = limitsKernelTime;
    this.owner = owner;
    microprograms = new Runs(shim, objects, limitsKernelTime, launches);
  }

  public Runs microprograms() {
    return microprograms;
  }

  public CommandQueue createQueue(Device device, CreateQueue request) {
    require(
        queues.size() < Limits.QUEUES,
        "the program holds more than " + Limits.QUEUES + " queues on one node; release some");
    CommandQueue queue = new CommandQueue(device, request, this);
    queues.add(queue);
    return queue;
  }

  public void introduce(Peer peer, PullSource source) {
    require(!peer.getSecret().isEmpty(), "a peer has no secret");
    require(
        peers.size() < Limits.PEERS
            && peer.getSerializedSize() < Limits.HANDSHAKE_MESSAGE_BYTES / 2,
        "there are too many peers, or one's description is too long");
    require(peers.putIfAbsent(peer.getId(), source) == null, "a peer's id is in use");
  }

  /** Forgets a peer, if the id names one. */
  public boolean forgetPeer(long id) {
    PullSource peer = peers.remove(id);
    if (peer != null) {
      peer.closeIdleLinks();
    }
    return peer != null;
  }

  /** Checks a command, and adds it to its queue: now, or when its payload has landed. */
  public @Nullable Landing submit(Command message, int payloadSize) {
    CommandQueue queue = objects.get(message.getQueue(), CommandQueue.class);
    require(!message.getProfile() || queue.isProfiling(), "a queue was made without profiling");
    if (payloadSize == 0) {
      add(message, queue, operation(message, queue), 0);
      return null;
    }
    require(message.hasWrite(), "a command other than a write has a payload");
    Area target = own(message.getWrite().getTarget(), queue.device());
    require(payloadSize == target.bytes(), "a write's payload is not its region's size");
    long address = target.directAddress();
    if (address != 0
        && message.getNeedsCount() + message.getAfterCount() == 0
        && !message.getProfile()
        && queue.isIdle()) {
      // Its turn has come. A frame that is cut short comes again with the same bytes.
      return new Landing(address, () -> add(message, queue, MarkerOperation.INSTANCE, payloadSize));
    }
    InlineWrite write = new InlineWrite(target);
    // The id still holds the memory, so the release calls no driver.
    return new Landing(write.bytes, () -> add(message, queue, write, payloadSize), write::release);
  }

  public void record(RecordStep message) {
    Recording recording = objects.get(message.getRecording(), Recording.class);
    recording.add(message.getStep(), repeatable(message.getStep(), recording.device()));
  }

  /** See Recall in session.proto. */
  public void recall(long before) {
    recalledBefore = Math.max(recalledBefore, before);
  }

  /** Takes in a part of a write. */
  public @Nullable Landing receive(Data data, int payloadSize) {
    QueuedCommand command = ledger.find(data.getCommand());
    if (command == null || !(command.operation instanceof BulkWrite write)) {
      throw new ProtocolViolation("bytes have come for a command that takes none");
    }
    return write.receive(data, payloadSize);
  }

  /** Any thread may call. */
  public long launches() {
    return launches.get();
  }

  /** For how long the oldest running kernel has been waited for. Any thread may call. */
  public long longestKernelNanos() {
    long plain = queues.stream().mapToLong(CommandQueue::kernelNanos).max().orElse(0);
    return Math.max(plain, gates.ownNanos(microprograms.longestKernelNanos()));
  }

  private void add(Command message, CommandQueue queue, Operation operation, int payloadSize) {
    QueuedCommand command = new QueuedCommand(message, queue, operation, payloadSize);
    ledger.enter(command, message);
    Runnable run = queue.add(command);
    if (run != null) {
      runner.defer(run);
    }
  }

  private Operation operation(Command message, CommandQueue queue) {
    Device device = queue.device();
    long id = message.getId();
    return switch (message.getKindCase()) {
      case LAUNCH -> {
        launches.incrementAndGet();
        yield repeatable(message, device);
      }
      case WRITE -> new BulkWrite(id, own(message.getWrite().getTarget(), device), shim);
      case READ -> {
        Area source = own(message.getRead().getSource(), device);
        if (message.getRead().getDigests()) {
          yield new DigestRead(id, source);
        }
        yield source.bytes() <= SmallRead.MAX_BYTES
            ? new SmallRead(id, source)
            : new BulkRead(id, source, shim, runner);
      }
      case COPY, FILL -> repeatable(message, device);
      case REPLAY -> {
        Recording recording = objects.get(message.getReplay().getRecording(), Recording.class);
        require(recording.device().equals(device), "a replay names another device's recording");
        yield new ReplayOperation(
            recording,
            message.getReplay().getReachedList(),
            microprograms.admitReplay(id, device),
            queue.passage,
            this);
      }
      case MARKER -> MarkerOperation.INSTANCE;
      case PULL -> pull(message.getPull(), device);
      case MICRO_RUN ->
          new MicroprogramOperation(
              microprograms.admit(id, message.getMicroRun(), device), queue.passage, this);
      case KIND_NOT_SET -> throw new ProtocolViolation("a command is of no known kind");
    };
  }

  /** What may be a step of a recording. The thread that replays one calls too. */
  Operation repeatable(Command message, Device device) {
    return switch (message.getKindCase()) {
      case LAUNCH -> new LaunchOperation(message.getLaunch(), device, objects);
      case COPY -> {
        Copy copy = message.getCopy();
        yield new CopyOperation(area(copy.getSource()), own(copy.getTarget(), device), storage);
      }
      case FILL -> {
        Fill fill = message.getFill();
        yield new FillOperation(own(fill.getTarget(), device), fill.getPattern());
      }
      default -> throw new ProtocolViolation("only launches, copies and fills can be recorded");
    };
  }

  private Operation pull(Pull pull, Device device) {
    PullSource peer = peers.get(pull.getPeer());
    if (peer == null) {
      throw new ProtocolViolation("id " + pull.getPeer() + " names no peer");
    }
    return new PullOperation(peer, pull.getSource(), own(pull.getTarget(), device));
  }

  private Area area(Region region) {
    return Area.of(objects.get(region.getMemory(), Memory.class), region);
  }

  private Area own(Region region, Device device) {
    Area area = area(region);
    require(area.memory().device().equals(device), "a command names memory of another device");
    return area;
  }

  /** Any thread may call. */
  boolean isRecalled(QueuedCommand command) {
    return command.id < recalledBefore && command.id > 0;
  }

  /** Any thread may call. */
  void forget(CommandQueue queue) {
    queues.remove(queue);
  }

  /** Any thread may call. */
  boolean hasOneQueue() {
    return queues.size() == 1;
  }
}
