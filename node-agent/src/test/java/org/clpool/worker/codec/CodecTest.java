package org.clpool.worker.codec;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import java.io.IOException;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.Random;
import java.util.Set;
import org.clpool.proto.Command;
import org.clpool.proto.Data;
import org.clpool.proto.Done;
import org.clpool.proto.ToShim;
import org.clpool.proto.ToWorker;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CodecTest {
  private static final Set<Command.KindCase> RARE_COMMANDS =
      EnumSet.of(Command.KindCase.PULL, Command.KindCase.MICRO_RUN, Command.KindCase.KIND_NOT_SET);

  private final Random random = new Random(11);

  /** The fields come from the schema, so a new one fails here until the shortcut knows it. */
  @Test
  void theShortcutTakesEveryFrequentMessageAndNoOther() {
    for (int i = 0; i < 20_000; i++) {
      ToWorker message = message();
      boolean frequent =
          message.hasRelease()
              || message.hasCreateBuffer()
              || !RARE_COMMANDS.contains(message.getCommand().getKindCase());
      assertThat(Agreement.check(message.toByteArray())).as("%s", message).isEqualTo(frequent);
    }
  }

  @Test
  void damagedMessagesMeanTheSameOrAreLeftToTheParser() {
    int taken = 0;
    int left = 0;
    for (int i = 0; i < 50_000; i++) {
      byte[] bytes = message().toByteArray();
      int at = random.nextInt(bytes.length);
      switch (random.nextInt(4)) {
        case 0 -> bytes = Arrays.copyOf(bytes, at);
        case 1 -> bytes[at] = (byte) random.nextInt();
        case 2 -> bytes[at] ^= (byte) (1 << random.nextInt(8));
        default ->
            bytes = ByteString.copyFrom(bytes).concat(message().toByteString()).toByteArray();
      }
      if (Agreement.check(bytes)) {
        taken++;
      } else {
        left++;
      }
    }
    assertThat(taken).isGreaterThan(1000);
    assertThat(left).isGreaterThan(1000);
  }

  @ParameterizedTest
  @CsvSource({
    "a field that is not known, 0a07080762007a0100",
    "fields out of order, 0a06100208076200",
    "a field twice, 0a06080108076200",
    "two kinds of command, 0a06080742006200",
    "numbers that are not packed, 0a080807180118026200",
    "a command in two parts, 0a0208070a026200",
  })
  void otherEncodingsAreLeftToTheParser(String what, String hex) throws IOException {
    byte[] bytes = HexFormat.of().parseHex(hex);
    assertThat(Shortcut.decode(bytes, bytes.length)).as(what).isNull();
    PlainCommand command = (PlainCommand) Incoming.of(ToWorker.parseFrom(bytes));
    assertThat(command.id()).isEqualTo(7);
    assertThat(command.work()).isInstanceOf(Work.Marker.class);
  }

  @Test
  void repliesSayWhatTheGeneratedCodeWould() throws IOException {
    for (int i = 0; i < 5000; i++) {
      long command = number();
      long size = number();
      assertThat(ToShim.parseFrom(Replies.done(command)))
          .isEqualTo(ToShim.newBuilder().setDone(Done.newBuilder().setCommand(command)).build());
      Data.Builder data = Data.newBuilder().setCommand(command).setSize(size);
      assertThat(ToShim.parseFrom(Replies.data(command, size)))
          .isEqualTo(ToShim.newBuilder().setData(data).build());
    }
  }

  private ToWorker message() {
    var kinds = ToWorker.getDescriptor().getFields();
    FieldDescriptor kind =
        random.nextBoolean()
            ? ToWorker.getDescriptor().findFieldByNumber(ToWorker.COMMAND_FIELD_NUMBER)
            : kinds.get(random.nextInt(kinds.size()));
    ToWorker.Builder message = ToWorker.newBuilder();
    return message.setField(kind, value(message, kind)).build();
  }

  private Message fill(Message.Builder message) {
    for (FieldDescriptor field : message.getDescriptorForType().getFields()) {
      if (field.isRepeated()) {
        for (int i = random.nextInt(4); i > 0; i--) {
          message.addRepeatedField(field, value(message, field));
        }
      } else if (field.getContainingOneof() == null && random.nextInt(4) > 0) {
        message.setField(field, value(message, field));
      }
    }
    for (var oneof : message.getDescriptorForType().getOneofs()) {
      int choice = random.nextInt(oneof.getFieldCount() + 1);
      if (choice < oneof.getFieldCount()) {
        message.setField(oneof.getField(choice), value(message, oneof.getField(choice)));
      }
    }
    return message.build();
  }

  private Object value(Message.Builder parent, FieldDescriptor field) {
    return switch (field.getJavaType()) {
      case LONG -> number();
      case INT -> (int) number();
      case FLOAT -> random.nextFloat();
      case DOUBLE -> random.nextDouble();
      case BOOLEAN -> random.nextBoolean();
      case STRING -> Long.toString(number());
      case ENUM -> {
        var values = field.getEnumType().getValues();
        yield values.get(random.nextInt(values.size()));
      }
      case MESSAGE -> fill(parent.newBuilderForField(field));
      case BYTE_STRING -> {
        byte[] bytes = new byte[random.nextInt(random.nextBoolean() ? 9 : 300)];
        random.nextBytes(bytes);
        yield ByteString.copyFrom(bytes);
      }
    };
  }

  /** Of any length. */
  private long number() {
    return random.nextLong() >>> random.nextInt(Long.SIZE);
  }
}
