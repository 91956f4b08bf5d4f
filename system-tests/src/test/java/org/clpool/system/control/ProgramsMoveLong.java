package org.clpool.system.control;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.clpool.system.fixture.Child;
import org.clpool.system.fixture.Command;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Pool;
import org.clpool.system.fixture.Result;
import org.clpool.system.fixture.Server;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** FFmpeg and hashcat give the same answers when their node is drained or restarted in mid-run. */
@Timeout(value = 30, unit = TimeUnit.MINUTES)
final class ProgramsMoveLong {
  private static final Duration LIMIT = Duration.ofMinutes(25);

  /** At the pace of its input, so that it runs for half a minute on any machine. */
  private static final String FFMPEG =
      "ffmpeg -v error -init_hw_device opencl=o:0.0 -filter_hw_device o"
          + " -re -f lavfi -i testsrc2=s=322x242:r=10:d=30"
          + " -vf format=yuv420p,hwupload,unsharp_opencl,hwdownload,format=yuv420p"
          + " -flush_packets 1 -f framemd5 -";

  enum Upset {
    DRAIN,
    RESTART_OF_THE_ONLY_AGENT
  }

  @RegisterExtension final Lab lab = new Lab();

  @ParameterizedTest
  @EnumSource
  void ffmpegsFramesAreUnchanged(Upset upset) {
    Object[] unpaced = FFMPEG.replace(" -re ", " ").split(" ");
    String expected = lab.command(unpaced).run().succeeded().out();
    Pool pool = new Pool(lab, lab.broker().start());

    Result result = suffer(upset, pool, pool.guest((Object[]) FFMPEG.split(" ")), "\n0,");

    assertThat(expected.lines().filter(line -> line.startsWith("0,"))).hasSize(300);
    assertThat(result.out()).isEqualTo(expected);
  }

  /** The last letter changes most slowly, so the words are spread over the whole search. */
  @ParameterizedTest
  @EnumSource
  void hashcatFindsEveryWord(Upset upset) throws NoSuchAlgorithmException {
    List<String> hashes = new ArrayList<>();
    List<String> expected = new ArrayList<>();
    for (char last = 'a'; last <= 'z'; last++) {
      String word = "lemons" + last;
      byte[] md5 = MessageDigest.getInstance("MD5").digest(word.getBytes(StandardCharsets.UTF_8));
      hashes.add(HexFormat.of().formatHex(md5));
      expected.add(HexFormat.of().formatHex(md5) + ":" + word);
    }
    Pool pool = new Pool(lab, lab.broker().start());
    Command hashcat =
        pool.guest("hashcat", "-m", 0, "-a", 3, "-D", 1, "-O", "--quiet", "--markov-disable")
            .args("--potfile-disable", lab.write("hashes", String.join("\n", hashes) + "\n"))
            .args("-1", "abcdefghijkl", "?1" + "?l".repeat(6))
            .under("stdbuf", "-oL");

    Result result = suffer(upset, pool, hashcat, ":lemons");

    assertThat(result.out().lines().filter(line -> line.contains(":lemons")))
        .containsExactlyInAnyOrderElementsOf(expected);
  }

  private static Result suffer(Upset upset, Pool pool, Command command, String firstAnswer) {
    Server first = pool.agent("first").args("--drain-timeout", "12s").start();
    Child program = command.env("CLPOOL_LOG", "info").timeout(LIMIT).start().closeInput();
    program.awaitOutput(firstAnswer);
    if (upset == Upset.DRAIN) {
      pool.agent("second").start();
      pool.admin("node", "drain", "first").timeout(LIMIT).run().succeeded();
      assertThat(program.err()).contains("moved a device from node first to node second");
      first.kill();
    } else {
      first.stop().succeeded();
      assertThat(program.err()).contains("parked a device of node first");
      first.launch();
    }
    String early = program.out();
    Result result = program.await().succeeded();
    assertThat(result.out().lines().count())
        .as("answers in all, beside those before")
        .isGreaterThan(early.lines().count());
    return result;
  }
}
