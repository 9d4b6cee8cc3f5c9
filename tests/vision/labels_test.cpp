#include "vision/labels.h"

#include "base/scratch.h"
#include "import/writer/expect.h"
#include "vision/python_literal.h"
#include "vision/text_file.h"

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

TEST(Labels, EveryFormGivesTheSame) {
  for (const char* text : {"a, b\n猫\nc",
                           "\"a, b\"\r\r\n猫\r\r\nc\r\r\n",
                           "0 a, b\n1  猫\n\n2 c\n",
                           "1\ta, b\n2\t猫\n3\tc",
                           ",name\n0,\"a, b\"\n1,猫\n2,c",
                           "id;name\n3;c\n1;a, b\n2;猫",
                           "0 : a, b\n1 : 猫\n2 : c",
                           "[\n\"a, b\",\n\"\\u732b\",\n\"c\"\n]\n",
                           R"({"1": "猫", "0": "a, b", "2": "c"})",
                           "{0: 'a, b',\n 1: '猫',\n 2: 'c'}",
                           "\"Class Name\",\"ID\",\n\"c\",\"90\",\n,,\n\"a, b\",\"1\",\n猫,7,",
                           "id,name,group\n0, \"a, b\",x\n1,猫,y\n2,c,z",
                           ",name,group\n2,c,z\n0,\"a, b\",x\n1,猫,y",
                           "\"1\",\"猫\"\n\"0\",\"a, b\"\n\"2\",\"c\"",
                           "猫,1\n\"a, b\",0\nc,2",
                           ",name,class_index\n0,c,2\n1,\"a, b\",0\n2,猫,1",
                           "c\t3\n猫\t2\na, b\t1",
                           "2.0;c;\n0.0;a, b;\n1.0;猫;",
                           "\"a, b\",,\n猫,,\nc,,",
                           "id,name\n0.0,\"a, b\"\n1.0,猫\n2.0,c"}) {
    EXPECT_EQ(vision::parse_labels(text), (Labels{"a, b", "猫", "c"})) << text;
  }
}

TEST(Labels, ABrokenTableOrListIsRefused) {
  for (const char* text : {"id,name\n0,a\n0,b", "id,name\n0,a\nx,b", "id,name\n0,a\n1"}) {
    EXPECT_TRUE(fails(ErrorKind::source, {"line 3"}, [&] { vision::parse_labels(text); })) << text;
  }
  EXPECT_TRUE(
      fails(ErrorKind::source, {"'label' may hold"}, [] { vision::parse_labels(",class,label\n0,a,1\n1,b,0"); }));
  EXPECT_TRUE(fails(ErrorKind::source, {"dictionary"}, [] { vision::parse_labels(R"({"cat": 0})"); }));
}

TEST(Labels, NamesThatOnlyLookNumberedOrQuotedStay) {
  for (const Labels& labels :
       {Labels{"1 euro", "2 euros"}, Labels{"1,5 l", "2,5 l"}, Labels{"0", "1"}, Labels{"lane 0", "lane 1"},
        Labels{"0 kg", "1 kg"}, Labels{"pH 7,0", "pH 7,1", "pH 7,2"}, Labels{"0.0 V", "1.0 V"},
        Labels{"zone:0", "zone:1"}, Labels{"1,1", "1,2"}, Labels{"a", ",", ";"}, Labels{"0,a", "2,b"},
        Labels{"none", "1,a", "2,b"}, Labels{"\"a\"", "\"b\" or \"c\""}}) {
    std::string text;
    for (const std::string& label : labels) text += label + "\n";
    EXPECT_EQ(vision::parse_labels(text), labels);
  }
}

TEST(Labels, TheCountTellsWhetherAnEmptyLineIsAClass) {
  const Labels lines = {"", "a", "", "b"};
  EXPECT_EQ(vision::choose_labels(4, "yolov8", {}, lines), lines);
  EXPECT_EQ(vision::choose_labels(2, "yolov8", {}, lines), (Labels{"a", "b"}));
  EXPECT_TRUE(fails(ErrorKind::model, {"3 classes"}, [&] { vision::choose_labels(3, "yolov8", {}, lines); }));
}

TEST(Labels, Utf16IsReadAndOtherEncodingsAreNotGuessed) {
  using namespace std::string_literals;
  EXPECT_EQ(vision::decode_text("\xFF\xFE/\0/\0\x2B\x73\x3D\xD8\x08\xDC"s), "//猫🐈");
  EXPECT_EQ(vision::decode_text("\xFE\xFF\0/\0/\x73\x2B\xD8\x3D\xDC\x08"s), "//猫🐈");
  for (const std::string& bytes : {"\xFF\xFE\x3D\xD8"s, "\xFF\xFE\0\0x\0\0\0"s, "x\0y\0"s}) {
    EXPECT_TRUE(fails(ErrorKind::source, {"save the file as UTF-8"}, [&] { vision::decode_text(bytes); }));
  }
  EXPECT_TRUE(fails(ErrorKind::source, {"line 2 is not UTF-8"}, [] { vision::decode_text("tea\ncaf\xE9\n"); }));
}

TEST(Labels, TheLinesOfADatasetsYamlAreNoClasses) {
  for (const char* text : {"nc: 2\nnames: [cat, dog]", "val: images\nnames:\n  0: cat\n  1: dog", "names:\n- cat"}) {
    EXPECT_TRUE(fails(ErrorKind::source, {"a dataset's YAML"}, [&] { vision::parse_labels(text); })) << text;
  }
  EXPECT_EQ(vision::parse_labels("names\ndates"), (Labels{"names", "dates"}));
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
  EXPECT_EQ(python_strings(R"({"0": "\ud83d\udc08\/"})"), Labels{"🐈/"});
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
