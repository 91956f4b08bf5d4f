package org.clpool.worker.engine.program;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;
import org.clpool.proto.ProgramBinary;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;

/** The container of program_binary.proto, which keeps foreign or damaged code from a driver. */
final class Binaries {
  private static final ByteString MAGIC = ByteString.copyFromUtf8("CLPOOLPB");
  private static final int VERSION = 1;
  private static final int HEADER_BYTES = 16;

  private Binaries() {}

  static ByteString pack(ProgramBinary binary) {
    ByteString body = Sources.deflated(binary).toByteString();
    ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    header.put(MAGIC.toByteArray()).putInt(VERSION).putInt(checksum(body));
    return ByteString.copyFrom(header.flip()).concat(body);
  }

  /** Throws CL_INVALID_BINARY unless the bytes are whole, and were built for this device. */
  static ProgramBinary unpack(ByteString bytes, String device) {
    if (bytes.size() < HEADER_BYTES || !bytes.startsWith(MAGIC)) {
      throw invalid("was not made by clpool");
    }
    ByteBuffer header = ByteBuffer.wrap(bytes.substring(MAGIC.size(), HEADER_BYTES).toByteArray());
    if (header.order(ByteOrder.LITTLE_ENDIAN).getInt() != VERSION) {
      throw invalid("was made by a newer clpool, or is damaged");
    }
    ByteString body = bytes.substring(HEADER_BYTES);
    if (header.getInt() != checksum(body)) {
      throw invalid("is damaged");
    }
    ProgramBinary binary;
    try {
      CodedInputStream input = body.newCodedInput();
      input.enableAliasing(true);
      binary = ProgramBinary.parser().parseFrom(input);
    } catch (InvalidProtocolBufferException e) {
      throw invalid("is damaged");
    }
    if (!binary.getDevice().equals(device)) {
      throw invalid("was built for another device or driver (" + binary.getDevice() + ")");
    }
    if (binary.getCode().isEmpty()) {
      throw invalid("holds no code");
    }
    return binary;
  }

  private static int checksum(ByteString body) {
    CRC32C checksum = new CRC32C();
    body.asReadOnlyByteBufferList().forEach(checksum::update);
    return (int) checksum.getValue();
  }

  private static ClException invalid(String why) {
    return new ClException(Cl.INVALID_BINARY, "the binary " + why + "; build it from source");
  }
}
