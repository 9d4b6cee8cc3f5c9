// What needs no video to test. The tests of reading and writing are in Python, through video_probe.
#include <gmock/gmock.h>

#include "base/error.h"
#include "support/errors.h"
#include "video/address.h"
#include "video/backlog.h"
#include "video/timeline.h"

namespace foveal::video {
namespace {

using namespace std::chrono_literals;
using test::fails;

TEST(Address, EncodesAPasswordAsItIsTyped) {
  const std::pair<const char*, const char*> cases[] = {
      {"rtsp://me:a@:/#%z@cam:554/live", "rtsp://me:a%40%3A%2F%23%25z@cam:554/live"},
      {"rtsp://me:a%40%3a%2F@cam/live", "rtsp://me:a%40%3A%2F@cam/live"},
      {"rtsp://me:100%@cam", "rtsp://me:100%25@cam"},
      {"rtsp://me:12/3?4@cam/live", "rtsp://me:12%2F3%3F4@cam/live"},
      {"rtsp://me:p@ss/word@cam/live", "rtsp://me:p%40ss%2Fword@cam/live"},
      {"RTSP://me:é +@[::1]:8554/a?b=c", "rtsp://me:%C3%A9%20%2B@[::1]:8554/a?b=c"},
      {"http://me@example.com:x@cam.example/a", "http://me%40example.com:x@cam.example/a"},
      {"http://cam.example:8080/clip@2x.mp4", "http://cam.example:8080/clip@2x.mp4"},
      {"https://me:x@cam.example/clip@2x.mp4", "https://me:x@cam.example/clip@2x.mp4"},
  };
  for (const auto& [typed, location] : cases) EXPECT_EQ(Address::parse(typed).location, location);
  EXPECT_THAT(Address::parse("rtsp://me:a%40b@cam/live?token=tk").secrets,
              testing::IsSupersetOf({"a%40b", "a@b", "tk"}));
}

TEST(Address, ShowsNoPassword) {
  const std::pair<const char*, const char*> cases[] = {
      {"rtsp://me:a@:/#%z@cam:554/live", "rtsp://me:***@cam:554/live"},
      {"rtsp://me:p@s.s/word@cam/live", "rtsp://me:***@cam/live"},
      {"rtsp://me:hunter2", "rtsp://me:***"},
      {"rtsp://me:hunter2/live", "rtsp://me:***"},
      {"rtsp://me:hunter2@", "rtsp://me:***@"},
      {"rtsp:/me:hunter2@cam", "rtsp:/me:***@cam"},
      {"rtsp//me:hunter2@cam", "rtsp//me:***@cam"},
      {" rstp://me:hunter2@cam", " rstp://me:***@cam"},
      {"me:hunter2@cam/live", "me:***@cam/live"},
      {"http://cam/a?user=me&PWD=hunter2&n=1&api_key=k=", "http://cam/a?user=me&PWD=***&n=1&api_key=***"},
      {"rtsp://cam/user=me_password=hunter2_channel=1", "rtsp://cam/user=me_password=***"},
  };
  for (const auto& [typed, shown] : cases) EXPECT_EQ(display_name(typed), shown);
  for (const char* plain : {"", "rtsp://", "rtsp://cam:554/live", "rtsp://me@[::1]:554", "clips/12:30@door.mp4",
                            "http://cam.example:8080/clip@2x.mp4", "C:\\a@b.mp4"}) {
    EXPECT_EQ(display_name(plain), plain);
  }
}

TEST(Address, TellsKindsApart) {
  EXPECT_EQ(Address::parse("12:30.mp4").kind, Address::Kind::file);
  EXPECT_EQ(Address::parse("/dev/v4l/by-id/usb").kind, Address::Kind::camera);
  EXPECT_EQ(Address::parse("rtsps://cam").kind, Address::Kind::rtsp);
  EXPECT_EQ(Address::parse("https://cam").kind, Address::Kind::http);
  for (const char* video : {"a.MP4", "b.webm", "/dev/video0", "rtsp://cam", "ftp://cam"}) EXPECT_TRUE(is_video(video));
  for (const char* other : {"a.jpg", "mp4", "http/a.png", "photos"}) EXPECT_FALSE(is_video(other));
  for (const char* bad : {"rtsp://", "rtsp://cam:99999/a", "rtsp://me:x@/a", "rtsp://cam/a b", "rtsp://[::1/a"}) {
    EXPECT_TRUE(fails(ErrorKind::source, "malformed", [&] { Address::parse(bad); })) << bad;
  }
  for (const char* bad : {"ftp://cam/a", "rtsp:/cam", "rtsp//cam"}) {
    EXPECT_TRUE(fails(ErrorKind::source, "must begin with", [&] { Address::parse(bad); })) << bad;
  }
}

TEST(Timeline, OfAFileNeverGoesBack) {
  Timeline timeline;
  std::vector<double> times;
  for (const std::optional<double> stamp : {{7.0}, {7.5}, std::optional<double>(), {8.0}, {1.0}, {1.5}, {61.5}}) {
    times.push_back(timeline.time_of(stamp, {}, false, 4));
  }
  EXPECT_THAT(times, testing::ElementsAre(0, 0.5, 0.75, 1, 1.25, 1.75, 61.75));
}

TEST(Timeline, OfALiveSourceCountsAnOutageButNoLeap) {
  Timeline timeline;
  const Clock::time_point start(1h);
  EXPECT_EQ(timeline.time_of(100, start, true, 0), 0);
  EXPECT_EQ(timeline.time_of(100.5, start + 1s, true, 0), 0.5);
  timeline.restart();
  EXPECT_EQ(timeline.time_of(101, start + 21s, true, 0), 20.5);
  EXPECT_EQ(timeline.time_of(9000, start + 22s, true, 0), 21.5);
  EXPECT_EQ(timeline.time_of(9000.25, start + 23s, true, 0), 21.75);
}

/// Plays a camera that sends every 40 ms, with a keyframe in ten, and returns the oldest age of a decoded packet.
Clock::duration worst_age(Clock::duration decoding, double stamp_step, int& skipped) {
  Backlog backlog;
  Clock::time_point now;
  Clock::duration worst{};
  for (int i = 0; i < 15000; ++i) {
    const Clock::time_point sent(i * 40ms);
    const Clock::time_point asked = now;
    now = std::max(now, sent);
    if (backlog.should_skip({i * stamp_step, asked, now, i % 10 == 0})) {
      ++skipped;
    } else {
      worst = std::max(worst, now - sent);
      now += decoding;
    }
  }
  return worst;
}

TEST(Backlog, BoundsTheAgeOfASlowReadersFrames) {
  int skipped = 0;
  EXPECT_LE(worst_age(200ms, 0.04, skipped), 1s);
  EXPECT_LT(skipped, 15000 * 9 / 10);
}

TEST(Backlog, SkipsNothingForAReaderThatKeepsUp) {
  int skipped = 0;
  worst_age(39ms, 0.04, skipped);
  for (const double wrong_step : {0.0, 0.033, 0.08, -0.04}) worst_age(15ms, wrong_step, skipped);
  EXPECT_EQ(skipped, 0);
}

}  // namespace
}  // namespace foveal::video
