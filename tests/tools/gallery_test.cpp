#include "tools/preview/gallery.h"

#include <gtest/gtest.h>

#include <cstring>
#include <future>

#include "base/files.h"
#include "image/image.h"

namespace foveal::tools::preview {
namespace {

using namespace std::chrono_literals;

struct GreyPicture final : vision::Picture {
  std::function<void()> on_copy;

  int width() const override { return 400; }
  int height() const override { return 800; }
  void copy_to(const vision::PixelBuffer& buffer) const override {
    on_copy();
    std::memset(buffer.data, 128, static_cast<size_t>(buffer.pitch * buffer.height));
  }
};

class PreviewGallery : public testing::Test {
 protected:
  /// Gives a way to see whether the gallery still holds the picture.
  std::weak_ptr<GreyPicture> offer(vision::SourceId source, int64_t index) {
    const auto picture = std::make_shared<GreyPicture>();
    picture->on_copy = [this] { on_copy_(); };
    gallery_.offer({.source = source, .index = index, .picture = picture});
    return picture;
  }

  /// The next still of source 0.
  std::shared_ptr<const Still> fetch(int64_t seen) {
    const Wish wish = {.seen = seen, .size = 100};
    Gallery::Stills stills;
    while (stills.empty()) stills = gallery_.fetch({&wish, 1});
    return stills.front();
  }

  /// A viewer's first still.
  std::shared_ptr<const Still> watch() {
    auto viewer = std::async(std::launch::async, [this] { return fetch(0); });
    while (viewer.wait_for(5ms) != std::future_status::ready) offer(0, 0);
    return viewer.get();
  }

  Gallery gallery_;
  std::atomic<int> copies_ = 0;
  std::function<void()> on_copy_ = [this] { ++copies_; };
};

TEST_F(PreviewGallery, HoldsOnlyTheNewestPictureOfAWatchedSource) {
  EXPECT_TRUE(offer(0, 0).expired());
  EXPECT_EQ(copies_, 0);

  const auto first = watch();
  const int copies = copies_;
  EXPECT_TRUE(offer(1, 1).expired());
  const auto older = offer(0, 1);
  const auto newer = offer(0, 2);
  EXPECT_TRUE(older.expired());
  EXPECT_FALSE(newer.expired());
  EXPECT_EQ(copies_, copies) << "pixels are taken only when a viewer asks";

  const auto second = fetch(first->serial);
  EXPECT_EQ(second->index, 2);
  EXPECT_TRUE(newer.expired());
  EXPECT_EQ(fetch(0), second) << "a second viewer shares the first one's work";
  EXPECT_EQ(copies_, copies + 1);
}

TEST_F(PreviewGallery, LetsGoWhenTheViewerHasLeft) {
  watch();
  const auto held = offer(0, 1);
  ASSERT_FALSE(held.expired());
  std::this_thread::sleep_for(3100ms);
  EXPECT_TRUE(offer(0, 2).expired());
  EXPECT_TRUE(held.expired());
}

TEST_F(PreviewGallery, ScalesDownToTheLongestSide) {
  const auto still = watch();
  const image::Image image = image::decode(bytes_of(still->jpeg), "");
  EXPECT_EQ(std::pair(still->width, still->height), std::pair(400, 800));
  EXPECT_EQ(std::pair(image.width(), image.height()), std::pair(50, 100));
}

TEST_F(PreviewGallery, TakesResultsWhileAViewerIsStuckAndOutlivesItsFailure) {
  const auto first = watch();
  const auto next = [&] { return fetch(first->serial)->index; };
  std::promise<void> stuck;
  std::promise<void> go_on;
  on_copy_ = [&] {
    stuck.set_value();
    go_on.get_future().wait();
    throw std::runtime_error("the GPU is gone");
  };
  offer(0, 1);
  auto viewer = std::async(std::launch::async, next);
  stuck.get_future().wait();
  EXPECT_FALSE(offer(0, 2).expired());
  go_on.set_value();
  EXPECT_THROW(viewer.get(), std::runtime_error);

  on_copy_ = [] {};
  EXPECT_EQ(next(), 2);
}

}  // namespace
}  // namespace foveal::tools::preview
