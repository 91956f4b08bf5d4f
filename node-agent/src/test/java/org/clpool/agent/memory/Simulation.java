package org.clpool.agent.memory;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.clpool.proto.Priority;
import org.clpool.proto.RoomOrder;
import org.clpool.proto.RoomReport;
import org.clpool.proto.RoomRequest;
import org.clpool.proto.Share;
import org.jspecify.annotations.Nullable;

/** A card, and workers that follow room.proto over links of uneven delay. A step takes 5 ms. */
final class Simulation {
  static final long MIB = 1 << 20;
  static final long CARD = 512 * MIB;
  private static final long STEP_MILLIS = 5;

  private enum Place {
    NOWHERE,
    CARD,
    LEAVING,
    RAM
  }

  final Random random;
  final NodeMemory node;
  final List<Program> programs = new ArrayList<>();
  long millis;

  /** What something outside the pool has of the card. */
  long outsideBytes;

  long copyBytesPerMilli = MIB;

  private final Map<String, Share> shares = new HashMap<>();
  private final long swapBytes;
  private @Nullable Runnable tick;
  private long tickMillis;

  Simulation(long seed, long swapBytes) {
    this.swapBytes = swapBytes;
    random = new Random(seed);
    node =
        new NodeMemory(
            Map.of(0, CARD),
            new Swapping(swapBytes, false),
            tenant -> shares.getOrDefault(tenant, Share.newBuilder().setWeight(1).build()),
            () -> millis * 1_000_000,
            task -> {
              tick = task;
              tickMillis = millis + NodeMemory.TICK_MILLIS;
            });
  }

  void share(String tenant, int weight, Priority priority) {
    shares.put(tenant, Share.newBuilder().setWeight(weight).setPriority(priority).build());
  }

  /** A program whose commands each use the next of its objects. */
  Program start(String tenant, int objects, long mebibytes) {
    long[] sizes = new long[objects];
    Arrays.fill(sizes, mebibytes * MIB);
    return start(tenant, sizes);
  }

  Program start(String tenant, long[] sizes) {
    Program program = new Program(tenant, sizes);
    programs.add(program);
    return program;
  }

  void run(long forMillis) {
    long end = millis + forMillis;
    runUntil(() -> millis >= end, forMillis + STEP_MILLIS);
  }

  void runUntil(BooleanSupplier done, long limitMillis) {
    for (long end = millis + limitMillis; !done.getAsBoolean(); millis += STEP_MILLIS) {
      if (millis >= end) {
        throw new AssertionError("not done after " + limitMillis + " ms");
      }
      Runnable due = millis >= tickMillis ? tick : null;
      if (due != null) {
        tick = null;
        due.run();
      }
      long inRam = 0;
      for (Program program : programs) {
        program.step();
        inRam += program.bytesIn(Place.RAM) + program.bytesIn(Place.LEAVING);
      }
      if (inRam > swapBytes) {
        throw new AssertionError(inRam + " bytes are in RAM at " + millis + " ms");
      }
    }
  }

  private long onCard() {
    return programs.stream().mapToLong(Program::onCard).sum();
  }

  final class Program {
    final List<String> refusals = new ArrayList<>();
    final RoomReport.Builder state = RoomReport.newBuilder();
    Supplier<int[]> commands;
    long commandMillis = 10;
    long pauseMillis;
    int commandsLeft = Integer.MAX_VALUE;
    boolean exitsWhenDone;
    boolean stopped;

    /** Its objects are shared virtual memory. */
    boolean fixed;

    long done;
    long requests;
    long longestWaitMillis;

    private final long[] sizes;
    private final Place[] places;
    private final NodeMemory.Account account;
    private final Queue<RoomOrder> inbox = new ArrayDeque<>();
    private final Queue<RoomReport> outbox = new ArrayDeque<>();
    private RoomOrder order = RoomOrder.getDefaultInstance();
    private int[] command = {};
    private int next;
    private long unused;
    private long commandSince;
    private long reported;
    private long busyUntil;
    private long lastRan;
    private boolean running;
    private boolean again;
    private boolean exited;
    private int asked = -1;
    private int loading = -1;
    private int leaving = -1;
    private long leftAt;

    private Program(String tenant, long[] sizes) {
      this.sizes = sizes;
      places = new Place[sizes.length];
      Arrays.fill(places, Place.NOWHERE);
      commands = () -> new int[] {next++ % sizes.length};
      account = node.open(tenant, Map.of(0, 0), inbox::add);
    }

    /** Each command uses some of the objects, chosen by chance. */
    void useUpTo(int count) {
      commands =
          () -> {
            List<Integer> all = new ArrayList<>(IntStream.range(0, sizes.length).boxed().toList());
            Collections.shuffle(all, random);
            return all.stream().limit(1 + random.nextInt(count)).mapToInt(i -> i).toArray();
          };
    }

    boolean isDone() {
      return commandsLeft == 0;
    }

    int unreadOrders() {
      return inbox.size();
    }

    long onCard() {
      return bytesIn(Place.CARD) + bytesIn(Place.LEAVING) + (loading < 0 ? 0 : sizes[loading]);
    }

    void exit() {
      exited = true;
      loading = -1;
      Arrays.fill(places, Place.NOWHERE);
      account.close();
    }

    private long bytesIn(Place place) {
      long bytes = 0;
      for (int i = 0; i < sizes.length; i++) {
        bytes += places[i] == place ? sizes[i] : 0;
      }
      return bytes;
    }

    private void step() {
      if (stopped || exited) {
        return;
      }
      while (!inbox.isEmpty() && random.nextInt(4) != 0) {
        obey(inbox.remove());
      }
      if (running && millis >= busyUntil) {
        done++;
        endCommand();
      }
      evict();
      work();
      boolean idle = command.length == 0 && millis - lastRan > 25;
      if (order.getCrowded() && (idle != state.getIdle() || millis - reported > 1000)) {
        state.setIdle(idle);
        report();
      }
      while (!outbox.isEmpty() && random.nextInt(4) != 0) {
        account.hear(outbox.remove());
      }
      if (isDone() && exitsWhenDone) {
        exit();
      }
    }

    private void obey(RoomOrder latest) {
      order = latest;
      state.setSeen(latest.getSerial());
      int object = asked;
      if (!latest.hasAnswer()) {
        report();
        return;
      }
      asked = -1;
      unused += latest.getAnswer().getGrantedBytes();
      if (latest.getAnswer().getGrantedBytes() == 0) {
        refusals.add(latest.getAnswer().getRefusal());
        endCommand();
        busyUntil += 10 * STEP_MILLIS;
      } else {
        load(object);
      }
    }

    private void load(int object) {
      assertThat(Simulation.this.onCard() + sizes[object]).isLessThanOrEqualTo(CARD);
      again = Simulation.this.onCard() + sizes[object] > CARD - outsideBytes;
      if (again) {
        ask(object);
      } else {
        unused -= sizes[object];
        loading = object;
        busyUntil = millis + (places[object] == Place.RAM ? copyMillis(object) : 0);
      }
    }

    private void evict() {
      if (leaving >= 0 && millis >= leftAt) {
        places[leaving] = Place.RAM;
        unused += sizes[leaving];
        state.setOutBytes(state.getOutBytes() + sizes[leaving]);
        state.setCopyNs(state.getCopyNs() + copyMillis(leaving) * 1_000_000);
        leaving = -1;
        report();
      }
      if (leaving < 0 && owes() && !fixed) {
        leaving = firstOnCard(false);
        leaving = leaving < 0 && !running ? firstOnCard(true) : leaving;
        if (leaving >= 0) {
          places[leaving] = Place.LEAVING;
          leftAt = millis + copyMillis(leaving);
          report();
        }
      }
    }

    private void work() {
      if (running || asked >= 0 || millis < busyUntil || isDone()) {
        return;
      }
      if (loading >= 0) {
        if (places[loading] == Place.RAM) {
          state.setInBytes(state.getInBytes() + sizes[loading]);
          state.setCopyNs(state.getCopyNs() + copyMillis(loading) * 1_000_000);
        }
        places[loading] = Place.CARD;
        loading = -1;
      }
      if (command.length == 0) {
        command = commands.get();
        commandSince = millis;
      }
      int absent =
          Arrays.stream(command).filter(i -> places[i] != Place.CARD).findFirst().orElse(-1);
      if (absent < 0) {
        running = true;
        busyUntil = millis + commandMillis;
        endGathering();
      } else if (places[absent] == Place.LEAVING) {
        return;
      } else if (sizes[absent] <= unused && !owes()) {
        load(absent);
      } else {
        ask(absent);
      }
    }

    private void ask(int object) {
      asked = object;
      requests++;
      release(unused);
      RoomRequest.Builder request =
          RoomRequest.newBuilder()
              .setBytes(sizes[object])
              .setFresh(places[object] == Place.NOWHERE)
              .setCommandBytes(Arrays.stream(command).mapToLong(i -> sizes[i]).sum())
              .setPresentBytes(
                  Arrays.stream(command)
                      .mapToLong(i -> places[i] == Place.CARD ? sizes[i] : 0)
                      .sum())
              .setFixed(fixed)
              .setAgain(again);
      again = false;
      state.setGathering(true).setIdle(false).setRequest(request);
      report();
      state.clearRequest();
    }

    private void endGathering() {
      longestWaitMillis = Math.max(longestWaitMillis, millis - commandSince);
      if (state.getGathering()) {
        state.setGathering(false);
        report();
      }
    }

    private void endCommand() {
      if (!running) {
        endGathering();
      }
      running = false;
      command = new int[0];
      commandsLeft--;
      lastRan = millis;
      busyUntil = millis + pauseMillis;
    }

    private int firstOnCard(boolean wanted) {
      for (int i = 0; i < sizes.length; i++) {
        int object = i;
        if (places[i] == Place.CARD
            && wanted == Arrays.stream(command).anyMatch(o -> o == object)) {
          return i;
        }
      }
      return -1;
    }

    private boolean owes() {
      return order.getDueBytes() > state.getReleasedBytes();
    }

    private long copyMillis(int object) {
      return sizes[object] / copyBytesPerMilli;
    }

    private void release(long bytes) {
      unused -= bytes;
      state.setReleasedBytes(state.getReleasedBytes() + bytes);
    }

    private void report() {
      release(Math.max(0, unused - order.getSpareBytes()));
      reported = millis;
      outbox.add(
          state
              .setSwappedBytes(bytesIn(Place.RAM))
              .setLeavingBytes(bytesIn(Place.LEAVING))
              .setFixedBytes(fixed ? bytesIn(Place.CARD) : 0)
              .build());
    }
  }
}
