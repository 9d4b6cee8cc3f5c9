// The decoder's cases run on a GPU with a JPEG engine, and on the simulator. They print what they measure.
#include "image/gpu_jpeg.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "base/files.h"
#include "gpu/device.h"
#include "image/image.h"
#include "image/jpeg_samples.h"
#include "support/shared_data.h"

namespace foveal::image {
namespace {

using test::make_jpeg;
using Colours = test::JpegRecipe::Colours;
using Files = std::vector<std::string>;

std::string_view obstacle(const std::string& file) { return survey_jpeg(bytes_of(file)).obstacle; }

Files ordinary_files() {
  Files files = {make_jpeg({.width = 1920, .height = 1080}),
                 make_jpeg({.width = 641, .height = 479}),
                 make_jpeg({.width = 48, .height = 49}),
                 make_jpeg({.width = 131, .height = 77, .luma_down = 1}),
                 make_jpeg({.luma_across = 1, .luma_down = 1}),
                 make_jpeg({.colours = Colours::grey}),
                 make_jpeg({.restart_interval = 5}),
                 make_jpeg({.fitted_tables = true}),
                 make_jpeg({}) + "a video, as phones append"};
  for (int orientation = 1; orientation <= 8; ++orientation) files.push_back(make_jpeg({.orientation = orientation}));
  return files;
}

TEST(JpegSurvey, PassesOrdinaryFilesAtTheirUprightSize) {
  for (const std::string& file : ordinary_files()) {
    const JpegSurvey survey = survey_jpeg(bytes_of(file));
    const Image image = decode(bytes_of(file), "");
    EXPECT_EQ(survey.obstacle, "");
    EXPECT_EQ(std::pair(survey.width, survey.height), std::pair(image.width(), image.height()));
    EXPECT_TRUE(text_of(survey.bytes).ends_with("\xff\xd9"));
  }
}

TEST(JpegSurvey, NamesWhatHardwareDoesNotTake) {
  EXPECT_EQ(obstacle(""), "not a JPEG");
  EXPECT_EQ(obstacle("\x89PNG\r\n"), "not a JPEG");
  EXPECT_EQ(obstacle(make_jpeg({.progressive = true})), "progressive");
  EXPECT_EQ(obstacle(make_jpeg({.colours = Colours::cmyk})), "neither YCbCr nor grey");
  EXPECT_EQ(obstacle(make_jpeg({.colours = Colours::rgb})), "neither YCbCr nor grey");
  EXPECT_EQ(obstacle(make_jpeg({.luma_across = 4, .luma_down = 1})), "unusual subsampling");
  EXPECT_EQ(obstacle(make_jpeg({.luma_across = 1, .luma_down = 2})), "unusual subsampling");
  EXPECT_EQ(obstacle(make_jpeg({.width = 1, .height = 1})), "too small");
  EXPECT_EQ(obstacle(make_jpeg({.width = 16385, .height = 48})), "too large");
}

TEST(JpegSurvey, NoticesDamage) {
  const std::string file = make_jpeg({});
  for (size_t size = 3; size < file.size(); ++size) ASSERT_EQ(obstacle(file.substr(0, size)), "truncated") << size;
  EXPECT_EQ(obstacle(std::string(file).replace(2000, 512, 512, '\0')), "perhaps damaged");
  EXPECT_EQ(obstacle(std::string(file).replace(2000, 512, 512, '\xff')), "damaged");
  EXPECT_EQ(obstacle(file.substr(0, 2000) + file), "damaged");

  const std::string with_restarts = make_jpeg({.restart_interval = 2});
  EXPECT_EQ(obstacle(std::string(with_restarts).erase(2000, 1000)), "damaged");
  EXPECT_EQ(obstacle(with_restarts.substr(0, 3000) + "\xff\xd9"), "damaged");
}

TEST(JpegSurvey, NoticesMostFilesThatWereCutAndClosedAgain) {
  const std::string file = make_jpeg({.width = 96, .height = 96});
  int cuts = 0;
  int passed = 0;
  for (size_t size = 2000; size < file.size() - 2; size += 3, ++cuts) {
    passed += obstacle(file.substr(0, size) + "\xff\xd9").empty() ? 1 : 0;
  }
  EXPECT_GT(cuts, 500);
  EXPECT_LT(passed, cuts / 50) << "a cut passes only at the end of a unit, and these have about a hundred bytes";
}

TEST(JpegSurvey, PassesNoHeaderThatLibjpegRefusesOrReadsOtherwise) {
  const std::string file = make_jpeg({.width = 64, .height = 48, .orientation = 6});
  const size_t header = file.find("\xff\xda") + 14;
  std::mt19937 random(1);
  int passed = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string changed = file;
    changed[random() % header] = static_cast<char>(round % 2 == 0 ? random() : random() % 4);
    const JpegSurvey survey = survey_jpeg(bytes_of(changed));
    if (!survey.obstacle.empty()) continue;
    ++passed;
    try {
      const Image image = decode(bytes_of(changed), "");
      ASSERT_EQ(std::pair(survey.width, survey.height), std::pair(image.width(), image.height()));
    } catch (const Error& error) {
      // Only decoding shows that the data does not fit a header which is in order.
      ASSERT_NE(std::string_view(error.what()).find("Corrupt JPEG data"), std::string_view::npos) << error.what();
    }
  }
  EXPECT_GT(passed, 1000);
}

/// Between the samples of two decoders.
struct Difference {
  int64_t samples = 0;
  int64_t equal = 0;
  int64_t sum = 0;
  int64_t absolute_sum = 0;
  int largest = 0;
  std::string where;

  double share(int64_t part) const { return static_cast<double>(part) / static_cast<double>(samples); }
  std::string text() const {
    return fmt::format("{:.1f}% of samples equal; difference: mean {:.3f}, bias {:+.3f}, largest {} {}",
                       100 * share(equal), share(absolute_sum), share(sum), largest, where);
  }
};

/// Two inverse DCTs within the standard's accuracy differ by 2 in a plane, and blue adds 1.77 times the chroma's error
/// to the luma's. Interpolation and conversion round once each. Repeating the chroma would give 50 and more.
constexpr int kLargestDifference = 8;

class GpuJpeg : public testing::Test {
 protected:
  void SetUp() override {
    if (!gpu::driver_works()) GTEST_SKIP() << "no NVIDIA GPU";
    device_.emplace(0);
    std::string why;
    decoder_ = GpuJpegDecoder::open(0, why);
    const bool has_engine = device_->properties().architecture == 80 || device_->properties().architecture == 90;
    if (!decoder_ && !has_engine) GTEST_SKIP() << why;
    ASSERT_TRUE(decoder_) << why;
  }

  /// Room for eight pictures of the recipes' default size.
  void shrink_pool() {
    std::string why;
    decoder_ = GpuJpegDecoder::open(0, why, 8 * 100'000);
  }

  static std::vector<JpegSurvey> survey(const Files& files) {
    std::vector<JpegSurvey> surveys;
    for (const std::string& file : files) surveys.push_back(survey_jpeg(bytes_of(file)));
    return surveys;
  }

  /// Decodes copies, and overwrites each as soon as its call has returned.
  std::vector<std::optional<GpuImage>> decode_all(Files files) {
    const std::vector<JpegSurvey> surveys = survey(files);
    std::vector<std::optional<GpuImage>> images;
    while (images.size() < files.size()) {
      for (auto& image : decoder_->decode(std::span(surveys).subspan(images.size()))) {
        std::ranges::fill(files[images.size()], '\0');
        images.push_back(std::move(image));
      }
    }
    return images;
  }

  std::vector<uint8_t> download(const FrameView& view) const {
    const gpu::Device::Scope scope(*device_);
    gpu::check(gpu::driver().cuEventSynchronize(static_cast<CUevent>(view.ready)), "waiting");
    std::vector<uint8_t> pixels(static_cast<size_t>(view.pitch * view.stored_height()));
    device_->copy(pixels.data(), view.data, pixels.size());
    return pixels;
  }

  Difference compare(const FrameView& view, const Image& expected, Difference tally = {}) const {
    const std::vector<uint8_t> pixels = download(view);
    ensure(view.width == expected.width() && view.height == expected.height(), "the decoders agree on the size");
    for (int y = 0; y < view.height; ++y) {
      for (int x = 0; x < view.width; ++x) {
        int column = view.turn.mirror_x ? view.width - 1 - x : x;
        int row = view.turn.mirror_y ? view.height - 1 - y : y;
        if (view.turn.transpose) std::swap(column, row);
        for (int c = 0; c < 3; ++c) {
          const int difference = pixels[row * view.pitch + column * 3 + c] - expected.pixel(x, y)[c];
          ++tally.samples;
          tally.equal += difference == 0 ? 1 : 0;
          tally.sum += difference;
          tally.absolute_sum += std::abs(difference);
          if (std::abs(difference) <= tally.largest) continue;
          tally.largest = std::abs(difference);
          tally.where = fmt::format("at ({}, {}) of {}x{}", x, y, view.width, view.height);
        }
      }
    }
    return tally;
  }

  void expect_picture(const std::optional<GpuImage>& image, const std::string& file, size_t index) const {
    ASSERT_TRUE(image) << "file " << index;
    const Difference difference = compare(image->view, decode(bytes_of(file), ""));
    EXPECT_LE(difference.largest, kLargestDifference) << "file " << index << ": " << difference.text();
  }

  std::optional<gpu::Device> device_;
  std::unique_ptr<GpuJpegDecoder> decoder_;
};

TEST_F(GpuJpeg, GivesThePixelsOfLibjpeg) {
  const Files files = ordinary_files();
  const auto images = decode_all(files);
  for (size_t i = 0; i < files.size(); ++i) expect_picture(images[i], files[i], i);
  // Grey shows the inverse DCT alone, 4:4:4 the conversion too, and the others also the interpolation.
  for (const auto& [name, i] : {std::pair("grey", 5), {"4:4:4", 4}, {"4:2:2", 3}, {"4:2:0", 0}}) {
    fmt::print("test_image: {}: {}\n", name, compare(images[i].value().view, decode(bytes_of(files[i]), "")).text());
  }
}

TEST_F(GpuJpeg, StaysCloseToLibjpegOnPhotos) {
  const auto folder = test::shared_file("data/coco64");
  if (!folder) GTEST_SKIP() << test::kNoSharedData;
  Files files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(*folder)) {
    if (entry.path().extension() == ".jpg") files.push_back(read_file(entry.path(), ErrorKind::source));
  }
  const auto images = decode_all(files);
  Difference tally;
  int taken = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    EXPECT_EQ(images[i].has_value(), obstacle(files[i]).empty());
    if (!images[i]) continue;
    tally = compare(images[i]->view, decode(bytes_of(files[i]), ""), tally);
    ++taken;
  }
  fmt::print("test_image: {} of {} photos in batches of {}; {}\n", taken, files.size(), decoder_->batch(),
             tally.text());
  EXPECT_GE(taken, 60);
  EXPECT_LE(tally.largest, kLargestDifference);
  EXPECT_LT(tally.share(tally.absolute_sum), 1);
}

TEST_F(GpuJpeg, ReusesABoundedPool) {
  shrink_pool();
  Files files;
  for (int seed = 0; seed < 9; ++seed) files.push_back(make_jpeg({.seed = seed}));
  const std::vector<JpegSurvey> surveys = survey(files);
  auto held = decode_all({files.begin(), files.end() - 1});
  const std::span last = std::span(surveys).last(1);

  const uint8_t* place = held[3].value().view.data;
  const std::jthread reader([picture = std::exchange(held[3], {})]() mutable {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    picture.reset();
  });
  held[3] = decoder_->decode(last).at(0);
  EXPECT_EQ(held[3].value().view.data, place);

  std::stop_source stop;
  const std::jthread stopper([&] { stop.request_stop(); });
  EXPECT_TRUE(decoder_->decode(last, stop.get_token()).empty());
  EXPECT_FALSE(decoder_->decode(last).at(0)) << "a caller who keeps every picture gets the rest from the CPU";

  decoder_.reset();
  for (size_t i = 0; i < held.size(); ++i) expect_picture(held[i], files[i == 3 ? 8 : i], i);
}

TEST_F(GpuJpeg, LeavesAPictureThatCannotFitToTheCpu) {
  shrink_pool();
  const Files files = {make_jpeg({.width = 400}), make_jpeg({})};
  const auto images = decode_all(files);
  EXPECT_FALSE(images[0]);
  expect_picture(images[1], files[1], 1);
}

TEST_F(GpuJpeg, LeavesBadFilesOutOfTheirBatch) {
  Files files;
  for (int seed = 0; seed < 2 * decoder_->batch() + 8; ++seed) files.push_back(make_jpeg({.seed = seed}));
  files[0] = "text";
  files[2] = make_jpeg({.progressive = true});
  files[3].resize(3000);
  files[5] = files[5].substr(0, 3000) + "\xff\xd9";
  // Only decoding all of it gives this one away. The hardware may or may not refuse it, but the rest must not suffer.
  files[6].erase(2000, 1500);
  ASSERT_EQ(obstacle(files[6]), "");
  const auto images = decode_all(files);
  for (size_t i = 0; i < files.size(); ++i) {
    if (i == 6) {
      fmt::print("test_image: a scan with its middle missing is {}\n", images[i] ? "decoded" : "refused");
    } else if (i == 0 || i == 2 || i == 3 || i == 5) {
      EXPECT_FALSE(images[i]) << i;
    } else {
      expect_picture(images[i], files[i], i);
    }
  }
}

}  // namespace
}  // namespace foveal::image
