package org.clpool.worker.engine.program;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.List;
import org.clpool.proto.ProgramBinary;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BuildInputTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "printf(\"x\");",
        "pri\\\nntf",
        "pri\\ \r\nntf",
        "pri??/\nntf",
        "#define SAY pri ## ntf",
        "#define SAY pri %:%: ntf",
        "-DSAY=__builtin_printf"
      })
  void anySpellingOfPrintfMayPrint(String text) {
    assertThat(Printing.isPossibleIn(text)).isTrue();
  }

  @Test
  void aPlainKernelCannotPrint() {
    assertThat(Printing.isPossibleIn("#define N 3\nkernel void f(global int *a) { *a %= N; }"))
        .isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-cl-std=CL1.2|-cl-fast-relaxed-math|-w|-g|-Werror",
        "-D A|-DB=1|-U C|-D M2S(x)=#x|-D D=\"a - b\"|-DE='x'|-D PATH=\"/a b/c\"",
        "-DA=it's|-DB=|\"-DC=a b\"|-DD=a\\ b|-D\u00C3\u00A9=\u00FF",
        "-cl-nv-verbose|-cl-nv-maxrregcount=32|-cl-nv-opt-level|3"
      })
  void ordinaryOptionsPassUnchanged(String list) {
    assertThat(options(list).forDriver(false, false)).isEqualTo(list.replace('|', ' '));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-I.",
        "-include",
        "-Xclang",
        "-Wp,-MD",
        "@file",
        "-D",
        "-D1",
        "-D -w",
        "-w -I.",
        "3",
        "-cl-std=CL3.1"
      })
  void anyOtherOptionIsRefusedByName(String option) {
    assertThatThrownBy(() -> options("-w|" + option))
        .isInstanceOf(ClException.class)
        .hasMessageContaining(option);
  }

  @ParameterizedTest
  @ValueSource(strings = {"-DA='1 -I/b'", "-DA=\"1\t-o\"", "-DA=\"1\"-o", "-DA=1 @b", "-DA=1\nb/c"})
  void aMacroThatTheDriverWouldCutIsRefusedByName(String option) {
    options(option).rehearse(rehearsed -> true);
    assertThatThrownBy(() -> options(option).rehearse(rehearsed -> false))
        .isInstanceOf(ClException.class)
        .hasMessageContaining(option);
  }

  @Test
  void ordinaryMacrosCostNoRehearsal() {
    List<String> rehearsals = new ArrayList<>();
    options("-D A=-1|-DB=/a/b|-DC=\"unsigned int\"|-DD=it's").rehearse(rehearsals::add);
    assertThat(rehearsals).isEmpty();
  }

  @Test
  void aVersion2DriverGetsItsOwnLanguage() {
    assertThat(options("-cl-std=CL3.0").forDriver(true, true))
        .isEqualTo("-cl-kernel-arg-info -cl-std=CL2.0");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "#include <a>",
        "int a;\r  #  include\"a\"",
        "/* \n */ # /**/ include A",
        "#inc\\\nlude <a>",
        "%:include <a>",
        "??=include <a>",
        "#include_next <a>",
        "char *s = \"/*\";\n#import <a>"
      })
  void aDirectiveIsFoundHoweverItIsSpelled(String source) {
    assertThat(Includes.remainIn(source)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "// #include <a>",
        "// a \\\n#include <a>",
        "/*\n#include <a>\n*/",
        "char *s = \"\\\"#include <a>\";",
        "#define S(include) #include",
        "#error #include <a> was not found"
      })
  void aMereMentionIsNoDirective(String source) {
    assertThat(Includes.remainIn(source)).isFalse();
  }

  @Test
  void aBinaryOfAnotherDeviceIsInvalid() {
    ProgramBinary binary =
        ProgramBinary.newBuilder().setDevice("one").setCode(ByteString.copyFromUtf8("x")).build();
    assertThat(Binaries.unpack(Binaries.pack(binary), "one")).isEqualTo(binary);
    assertThatThrownBy(() -> Binaries.unpack(Binaries.pack(binary), "two"))
        .hasMessageContaining("another device");
  }

  private static BuildOptions options(String list) {
    return new BuildOptions(List.of(list.split("\\|", -1)), Cl.INVALID_BUILD_OPTIONS);
  }
}
