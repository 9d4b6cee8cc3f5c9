#include "base/files.h"

#include <sys/stat.h>

#include <thread>

#include "base/hash.h"
#include "scratch.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

TEST(Files, MapsAndReads) {
  const Scratch scratch;
  for (const std::string& contents : {std::string(), std::string("a\0b", 3), std::string(100000, 'x')}) {
    const fs::path path = scratch.write("file", contents);
    EXPECT_EQ(text_of(map_file(path, ErrorKind::model).bytes), contents);
    EXPECT_EQ(read_file(path, ErrorKind::model, contents.size()), contents);
  }
  EXPECT_THROW(read_file(scratch / "file", ErrorKind::model, 99999), Error);
}

TEST(Files, ReadsAndWritesPipes) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  const std::string contents(300000, 'p');
  const std::jthread writer([&] { replace_file(scratch / "pipe", bytes_of(contents)); });
  EXPECT_EQ(text_of(map_file(scratch / "pipe", ErrorKind::model).bytes), contents);
  EXPECT_TRUE(fs::is_fifo(scratch / "pipe"));
}

TEST(Files, ErrorsNameTheFileAndTakeTheBlame) {
  const Scratch scratch;
  for (const fs::path& path : {scratch / "absent", scratch.folder()}) {
    try {
      map_file(path, ErrorKind::model);
      ADD_FAILURE() << path;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::model);
      EXPECT_NE(std::string(error.what()).find(to_utf8(path)), std::string::npos);
    }
  }
  EXPECT_THROW(replace_file(scratch / "absent/file", bytes_of("x")), Error);
  EXPECT_THROW(replace_file(scratch.folder(), bytes_of("x")), Error);
}

TEST(Files, ReplacingKeepsOldMappingsAndLinks) {
  const Scratch scratch;
  const SharedBytes before = map_file(scratch.write("file", "old"), ErrorKind::source);
  fs::create_symlink("file", scratch / "link");
  replace_file(scratch / "link", bytes_of("newer"));
  EXPECT_EQ(text_of(before.bytes), "old");
  EXPECT_EQ(read_file(scratch / "file", ErrorKind::source), "newer");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.folder()), {}), 2);
}

TEST(Files, PathsKeepTheirBytes) {
  for (const char* name : {"모델/é 1.onnx", "not \xff UTF-8"}) EXPECT_EQ(to_utf8(path_from_utf8(name)), name);
}

TEST(Digest, IsXxHash3) {
  EXPECT_EQ(digest(""), "99aa06d3014798d86001c324468d497f");
  EXPECT_NE(digest(std::string(1000, 'a')), digest(std::string(999, 'a') + 'b'));
}

}  // namespace
}  // namespace foveal
