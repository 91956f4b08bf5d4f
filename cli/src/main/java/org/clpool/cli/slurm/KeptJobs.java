package org.clpool.cli.slurm;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.cli.settings.Setting;
import org.clpool.cli.settings.Settings;
import org.clpool.proto.Address;
import org.clpool.proto.AdminReply;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.CreateToken;
import org.clpool.proto.Host;
import org.clpool.proto.JobStatus;
import org.clpool.proto.JoinJob;
import org.clpool.proto.KeepJob;
import org.clpool.proto.Lease;
import org.clpool.proto.Login;
import org.clpool.proto.OpenJob;
import org.clpool.proto.Refusal.Reason;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Role;
import org.clpool.proto.ToBroker;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;

/** The jobs that the broker keeps for one Slurm cluster, each named slurm-CLUSTER-JOBID. */
final class KeptJobs {
  private static final Duration DEFAULT_WAIT = Duration.ofSeconds(60);
  private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(20);
  private static final Duration SWEEP_PERIOD = Duration.ofSeconds(10);
  private static final Duration RETRY_PAUSE = Duration.ofSeconds(1);

  /** A lease, and a token that is good for nothing else. */
  record Grant(Lease lease, Token token) {}

  private final Settings settings;
  private final List<Address> brokers;
  private final Token admin;
  private final String prefix;

  KeptJobs(Settings settings, String cluster) {
    this.settings = settings;
    if (settings.brokers().isEmpty()) {
      throw new UserException("no broker is set; put CLPOOL_BROKER into /etc/clpool/clpool.conf");
    }
    brokers = BrokerOptions.brokers(settings);
    admin = Token.parse(settings.token().orElseThrow());
    prefix = "slurm-" + cluster + "-";
  }

  /**
   * Leases devices for a job, or gets the lease that another of its nodes asked for.
   *
   * @param longestWait shortens CLPOOL_WAIT
   */
  Grant open(String jobId, int uid, int devices, Optional<Duration> longestWait)
      throws InterruptedException {
    Duration wanted = settings.duration(Setting.WAIT).orElse(DEFAULT_WAIT);
    long deadline =
        System.nanoTime()
            + longestWait.filter(most -> most.compareTo(wanted) < 0).orElse(wanted).toNanos();
    for (Duration wait = Duration.ZERO; ; ) {
      boolean busy = false;
      RuntimeException failure;
      try {
        return tryOpen(jobId, "slurm-" + Integer.toUnsignedString(uid), devices, wait);
      } catch (RefusedException e) {
        busy = e.reason() == Reason.REASON_BUSY;
        if (!busy && e.reason() != Reason.REASON_UNAVAILABLE) {
          throw e;
        }
        failure = e;
      } catch (IOException e) {
        failure = UserException.of("lost the broker", e);
      }
      // Slurm thinks that the devices are free, so an ended job may have kept them.
      boolean freed = busy && sweepIfPossible();
      Duration left = Duration.ofNanos(deadline - System.nanoTime());
      if (left.isNegative() && !freed) {
        throw failure;
      }
      if (busy) {
        wait = Duration.ofMillis(Math.max(1, Math.min(left.toMillis(), SWEEP_PERIOD.toMillis())));
      } else {
        Thread.sleep(RETRY_PAUSE.toMillis());
      }
    }
  }

  void close(String jobId) throws IOException {
    try (BrokerConnection broker = connect()) {
      end(broker, kept(broker), jobId::equals);
    }
  }

  /** Ends the leases for which Slurm no longer counts a licence, and returns their names. */
  List<String> sweep() throws IOException {
    try (BrokerConnection broker = connect()) {
      // In this order, a job that starts in between is in neither list or only in Slurm's.
      List<JobStatus> kept = kept(broker);
      Set<String> entitled =
          Slurm.jobs().stream()
              .filter(SlurmJob::holdsLicences)
              .map(SlurmJob::leader)
              .collect(Collectors.toSet());
      return end(broker, kept, id -> !entitled.contains(id));
    }
  }

  private boolean sweepIfPossible() {
    try {
      return !sweep().isEmpty();
    } catch (IOException | UserException e) {
      // The devices may still come free, and if not, that is the failure to report.
      return false;
    }
  }

  private Grant tryOpen(String jobId, String tenant, int devices, Duration wait)
      throws IOException {
    OpenJob.Builder job =
        OpenJob.newBuilder()
            .setRequest(
                settings
                    .deviceRequest()
                    .setCount(devices)
                    .setExclusive(true)
                    .setWaitMs(wait.toMillis()))
            .setHost(Host.name())
            .setBootId(Host.bootId())
            .setProgram(prefix + jobId);
    KeepJob.Builder keep =
        KeepJob.newBuilder().setName(prefix + jobId).setTenant(tenant).setJob(job);
    String id;
    Token token;
    try (BrokerConnection broker = connect()) {
      AdminRequest request = AdminRequest.newBuilder().setKeepJob(keep).build();
      id = broker.call(request, wait.plus(ANSWER_TIMEOUT)).getJob();
      CreateToken.Builder create =
          CreateToken.newBuilder()
              .setRole(Role.ROLE_CLIENT)
              .setTenant(tenant)
              .setJob(id)
              .setComment(prefix + jobId + " on " + Host.name());
      token = Token.parse(ask(broker, AdminRequest.newBuilder().setCreateToken(create)).getToken());
    }
    try (BrokerConnection broker =
        BrokerConnection.open(brokers, token, Login.Purpose.PURPOSE_JOB)) {
      ToBroker join = ToBroker.newBuilder().setJoinJob(JoinJob.newBuilder().setJob(id)).build();
      return new Grant(broker.call(join, ANSWER_TIMEOUT).getLease(), token);
    }
  }

  private List<JobStatus> kept(BrokerConnection broker) throws IOException {
    return broker.status(ANSWER_TIMEOUT).getJobsList().stream()
        .filter(job -> job.getKeptAs().matches(Pattern.quote(prefix) + "\\d+"))
        .toList();
  }

  private List<String> end(
      BrokerConnection broker, List<JobStatus> kept, Predicate<String> hasEnded)
      throws IOException {
    List<JobStatus> ended =
        kept.stream()
            .filter(job -> hasEnded.test(job.getKeptAs().substring(prefix.length())))
            .toList();
    for (JobStatus job : ended) {
      try {
        ask(broker, AdminRequest.newBuilder().setKillJob(job.getId()));
      } catch (RefusedException e) {
        // Not found means that another of the job's nodes was first.
        if (e.reason() != Reason.REASON_NOT_FOUND) {
          throw e;
        }
      }
    }
    return ended.stream().map(JobStatus::getKeptAs).toList();
  }

  private BrokerConnection connect() {
    return BrokerConnection.open(brokers, admin, Login.Purpose.PURPOSE_ADMIN);
  }

  private static AdminReply ask(BrokerConnection broker, AdminRequest.Builder request)
      throws IOException {
    return broker.call(request.build(), ANSWER_TIMEOUT);
  }
}
