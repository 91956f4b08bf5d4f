package org.clpool.agent.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * What a 64-bit ELF library says of itself.
 *
 * @param versions how many symbol versions it defines, which grows from release to release
 * @param runPath the directories of its RPATH and RUNPATH
 */
record SharedObject(int versions, List<Path> runPath) {
  private static final int HEADER_BYTES = 64;
  private static final int SECTION_BYTES = 64;
  private static final int DYNAMIC_ENTRY_BYTES = 16;
  private static final int MAX_PATH_LIST_BYTES = 1 << 16;
  private static final int SHT_DYNAMIC = 6;
  private static final int SHT_GNU_VERDEF = 0x6ffffffd;
  private static final long DT_RPATH = 15;
  private static final long DT_RUNPATH = 29;

  /** A file that is no such library has neither; the dynamic linker will refuse it. */
  static SharedObject read(Path library) {
    try (FileChannel file = FileChannel.open(library)) {
      ByteBuffer header = bytes(file, 0, HEADER_BYTES);
      ByteBuffer sections = bytes(file, header.getLong(40), header.getChar(60) * SECTION_BYTES);
      int versions = 0;
      List<Path> runPath = new ArrayList<>();
      for (int at = 0; at < sections.limit(); at += SECTION_BYTES) {
        if (sections.getInt(at + 4) == SHT_GNU_VERDEF) {
          versions = sections.getInt(at + 44);
        } else if (sections.getInt(at + 4) == SHT_DYNAMIC) {
          ByteBuffer entries = bytes(file, sections.getLong(at + 24), sections.getChar(at + 32));
          long strings = sections.getLong(sections.getInt(at + 40) * SECTION_BYTES + 24);
          for (String entry : searchList(file, entries, strings)) {
            String origin = String.valueOf(library.getParent());
            runPath.add(Path.of(entry.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)));
          }
        }
      }
      return new SharedObject(versions, runPath);
    } catch (IOException | IndexOutOfBoundsException | IllegalArgumentException malformed) {
      return new SharedObject(0, List.of());
    }
  }

  private static List<String> searchList(FileChannel file, ByteBuffer entries, long strings)
      throws IOException {
    List<String> directories = new ArrayList<>();
    for (int at = 0; at < entries.limit(); at += DYNAMIC_ENTRY_BYTES) {
      if (entries.getLong(at) == DT_RPATH || entries.getLong(at) == DT_RUNPATH) {
        ByteBuffer rest = bytes(file, strings + entries.getLong(at + 8), MAX_PATH_LIST_BYTES);
        String text = UTF_8.decode(rest).toString();
        directories.addAll(List.of(text.substring(0, text.indexOf('\0')).split(":", -1)));
      }
    }
    return directories;
  }

  private static ByteBuffer bytes(FileChannel file, long offset, int count) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(count).order(ByteOrder.nativeOrder());
    file.read(bytes, offset);
    return bytes.flip();
  }
}
