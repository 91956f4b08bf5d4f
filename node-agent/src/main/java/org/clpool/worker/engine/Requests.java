package org.clpool.worker.engine;

import static org.clpool.worker.engine.contract.ProtocolViolation.require;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.clpool.proto.AllocateShared;
import org.clpool.proto.AskKernel;
import org.clpool.proto.Build;
import org.clpool.proto.CheckArgument;
import org.clpool.proto.Launch;
import org.clpool.proto.Partition;
import org.clpool.proto.Reply;
import org.clpool.proto.Request;
import org.clpool.proto.ToShim;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.contract.Runner;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.device.SubDevices;
import org.clpool.worker.engine.memory.Buffer;
import org.clpool.worker.engine.memory.ObjectTable;
import org.clpool.worker.engine.memory.Resource;
import org.clpool.worker.engine.memory.Storage;
import org.clpool.worker.engine.program.Kernel;
import org.clpool.worker.engine.program.KernelQuestions;
import org.clpool.worker.engine.program.Program;
import org.clpool.worker.engine.program.ProgramMaker;
import org.clpool.worker.engine.program.Shape;
import org.clpool.worker.engine.program.Splitter;

/** Checks each request on the reader's thread, and answers it on a thread of its own. */
final class Requests {
  // A compiler can take gigabytes.
  private static final int BUILDS_AT_ONCE = 4;

  private final Shim shim;
  private final Runner runner;
  private final ObjectTable objects;
  private final Storage storage;
  private final IntFunction<Device> devices;
  private final Consumer<Throwable> onFailure;
  private final Map<Device, ProgramMaker> makers = new ConcurrentHashMap<>();
  private final Semaphore builds = new Semaphore(BUILDS_AT_ONCE, true);
  private final AtomicInteger open = new AtomicInteger();

  Requests(
      Shim shim,
      Runner runner,
      ObjectTable objects,
      Storage storage,
      IntFunction<Device> devices,
      Consumer<Throwable> onFailure) {
    this.shim = shim;
    this.runner = runner;
    this.objects = objects;
    this.storage = storage;
    this.devices = devices;
    this.onFailure = onFailure;
  }

  void submit(Request request) {
    require(open.incrementAndGet() <= Limits.OPEN_REQUESTS, "over 4,096 requests are open");
    long id = request.getId();
    switch (request.getKindCase()) {
      case BUILD -> build(id, request.getBuild());
      case GET_BINARY -> {
        Program program = objects.get(request.getGetBinary().getProgram(), Program.class);
        answer(id, List.of(program), reply -> reply.setBinary(program.binary()));
      }
      case CHECK_ARGUMENT -> checkArgument(id, request.getCheckArgument());
      case CHECK_LAUNCH -> checkLaunch(id, request.getCheckLaunch().getLaunch());
      case ASK_KERNEL -> askKernel(id, request.getAskKernel());
      case SUGGEST_LOCAL_SIZE -> suggestLocalSize(id, request.getSuggestLocalSize());
      case STUDY_KERNEL -> {
        Program program = objects.get(request.getStudyKernel().getProgram(), Program.class);
        Splitter splitter = new Splitter(program, request.getStudyKernel());
        answer(id, List.of(program), reply -> reply.setVerdict(splitter.verdict()));
      }
      case DIVIDE -> {
        SubDevices parts = devices.apply(request.getDivide().getDevice()).subDevices();
        List<Partition> steps = request.getDivide().getStepsList();
        require(!steps.isEmpty(), "a device is to be divided in no way");
        answer(id, List.of(), reply -> reply.addAllParts(parts.describe(steps)));
      }
      case SHARE_BUFFER -> {
        Buffer buffer = objects.get(request.getShareBuffer().getBuffer(), Buffer.class);
        answer(id, List.of(buffer), reply -> reply.setSegment(buffer.segment()));
      }
      case GET_FREE_MEMORY -> {
        Device device = devices.apply(request.getGetFreeMemory().getDevice());
        answer(id, List.of(), reply -> reply.addAllFreeKib(storage.freeKibibytes(device)));
      }
      case ALLOCATE_SHARED -> allocateShared(id, request.getAllocateShared());
      case KIND_NOT_SET -> throw new ProtocolViolation("a request is of no known kind");
    }
  }

  private void build(long id, Build build) {
    Device device = devices.apply(build.getDevice());
    Build.Step step = build.getStep();
    require(
        step != Build.Step.STEP_UNSPECIFIED && step != Build.Step.UNRECOGNIZED,
        "a build has no known step");
    List<Program> inputs =
        build.getInputsList().stream().map(input -> objects.get(input, Program.class)).toList();
    require(
        suitsInputs(step, inputs) && inputs.stream().allMatch(in -> in.device().equals(device)),
        "a link needs inputs of its device, and a build may have one that came from a binary");
    answer(
        id,
        inputs,
        reply -> {
          ProgramMaker.Result result;
          builds.acquireUninterruptibly();
          try {
            result = makers.computeIfAbsent(device, ProgramMaker::new).run(build, inputs);
          } finally {
            builds.release();
          }
          Program program = result.program();
          if (program != null) {
            objects.add(build.getId(), program);
          }
          reply.setStatus(result.status()).setReason(result.reason()).setBuilt(result.built());
        });
  }

  private static boolean suitsInputs(Build.Step step, List<Program> inputs) {
    return switch (step) {
      case STEP_LINK -> !inputs.isEmpty();
      case STEP_BUILD -> inputs.size() <= 1 && inputs.stream().allMatch(Program::holdsBinary);
      default -> inputs.isEmpty();
    };
  }

  private void allocateShared(long id, AllocateShared asked) {
    Buffer buffer = Buffer.of(devices.apply(asked.getDevice()), storage, asked);
    answer(
        id,
        List.of(),
        reply -> {
          reply.setAddress(buffer.address());
          objects.add(asked.getId(), buffer);
        });
  }

  private void checkArgument(long id, CheckArgument check) {
    Program program = objects.get(check.getProgram(), Program.class);
    Kernel kernel = program.kernel(check.getKernel());
    kernel.kind(check.getIndex());
    answer(id, List.of(program), reply -> kernel.checkArgument(check.getIndex(), check.getSize()));
  }

  private void checkLaunch(long id, Launch launch) {
    Kernel kernel = objects.get(launch.getProgram(), Program.class).kernel(launch.getKernel());
    Shape shape = new Shape(launch);
    long localBytes = kernel.localBytes(launch);
    answer(id, List.of(), reply -> kernel.checkShape(shape, localBytes));
  }

  private void askKernel(long id, AskKernel question) {
    Program program = objects.get(question.getProgram(), Program.class);
    KernelQuestions asked = new KernelQuestions(program, question.getKernel());
    KernelQuestions.check(question);
    answer(id, List.of(program), reply -> reply.addAllSizes(asked.subGroups(question)));
  }

  private void suggestLocalSize(long id, Launch launch) {
    Program program = objects.get(launch.getProgram(), Program.class);
    KernelQuestions asked = new KernelQuestions(program, launch.getKernel());
    Shape shape = new Shape(launch);
    program.kernel(launch.getKernel()).localBytes(launch);
    answer(
        id, List.of(program), reply -> reply.addAllSizes(asked.suggestedLocalSize(launch, shape)));
  }

  /** Defers the work, and keeps {@code used} alive for it. */
  private void answer(long id, List<? extends Resource> used, Consumer<Reply.Builder> work) {
    used.forEach(Resource::retain);
    runner.defer(
        () -> {
          runner.freeSocket();
          try {
            Reply reply = perform(id, work);
            open.decrementAndGet();
            shim.send(ToShim.newBuilder().setReply(reply).build());
            used.forEach(Resource::release);
          } catch (RuntimeException | Error e) {
            onFailure.accept(e);
          }
        });
  }

  private static Reply perform(long id, Consumer<Reply.Builder> work) {
    Reply.Builder reply = Reply.newBuilder().setRequest(id);
    try {
      work.accept(reply);
    } catch (ClException e) {
      reply.setStatus(e.status()).setReason(e.reason());
    }
    return reply.build();
  }
}
