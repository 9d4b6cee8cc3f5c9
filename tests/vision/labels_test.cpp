#include "vision/labels.h"

#include "base/scratch.h"
#include "import/writer/expect.h"
#include "vision/python_literal.h"

namespace foveal::test {
namespace {

using Labels = std::vector<std::string>;
using vision::python_integers;
using vision::python_strings;

TEST(Labels, AFileFromWindowsReadsTheSame) {
  const Scratch scratch;
  const auto path = scratch.write("labels.txt", "\xEF\xBB\xBFperson\r\n \"tench\", Tinca \r\n\r\n猫\r\n\r\n");
  EXPECT_EQ(vision::read_labels(path), (Labels{"person", "\"tench\", Tinca", "", "猫"}));
  EXPECT_EQ(vision::read_labels(scratch.write("one.txt", "cat")), Labels{"cat"});
  EXPECT_EQ(vision::read_labels(scratch.write("mac.txt", "cat\rdog\r")), (Labels{"cat", "dog"}));
}

TEST(Labels, UnusableFilesAreNamed) {
  const Scratch scratch;
  EXPECT_TRUE(fails(ErrorKind::source, {"absent.txt"}, [&] { vision::read_labels(scratch / "absent.txt"); }));
  EXPECT_TRUE(fails(ErrorKind::source, {"blank.txt", "no labels"},
                    [&] { vision::read_labels(scratch.write("blank.txt", "\n")); }));
  EXPECT_TRUE(
      fails(ErrorKind::source, {"UTF-8"}, [&] { vision::read_labels(scratch.write("wide.txt", "\xFF\xFEz")); }));
}

TEST(PythonLiterals, Strings) {
  EXPECT_EQ(python_strings(R"({1: "jack-o'-lantern", 0: 'a, b: {c}', 2: '猫'})"),
            (Labels{"a, b: {c}", "jack-o'-lantern", "猫"}));
  EXPECT_EQ(python_strings(R"(['it\'s', '\\', '\xe9\u732b\U0001f408', ])"), (Labels{"it's", "\\", "é猫🐈"}));
  for (const char* text :
       {"", "person", "['a'", "['a", "['a' 'b']", "{1: 'a'}", "{0: 'a', 0: 'b'}", R"(['\u12'])", "[] x"}) {
    EXPECT_FALSE(python_strings(text)) << text;
  }
}

TEST(PythonLiterals, Integers) {
  EXPECT_EQ(python_integers("[480, 640]"), (Shape{480, 640}));
  EXPECT_EQ(python_integers("(320,)"), Shape{320});
  EXPECT_EQ(python_integers("32"), Shape{32});
  for (const char* text : {"", "[1, x]", "1.5", "99999999999999999999"}) EXPECT_FALSE(python_integers(text)) << text;
}

}  // namespace
}  // namespace foveal::test
