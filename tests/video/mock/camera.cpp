// Plays a USB camera for a program that has this library in LD_PRELOAD, as the kernel's V4L2 documentation describes a
// capture device with streaming through memory mapping. tests/mock_camera.py drives it.
//
// MOCK_CAMERA_PATH is the device's path. MOCK_CAMERA_FOLDER has a subfolder for each mode, such as YUYV_640x480, whose
// files are its frames. One whose name ends in .error is flagged so. These files there set the camera's state:
//   stalled     it captures nothing          unplugged   the path is gone, and an open descriptor is dead for good
//   metadata    the path is the second node that a USB camera has, which gives no pictures
//
// Its descriptor is a file in memory that holds the buffers, so mmap is the kernel's own. FFmpeg never calls poll.
#undef _FORTIFY_SOURCE  // or `open` is an inline function
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdarg>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;  // CLOCK_MONOTONIC

fs::path folder() { return std::getenv("MOCK_CAMERA_FOLDER"); }
bool is(const char* state) { return fs::exists(folder() / state); }

std::vector<fs::path> sorted_entries(const fs::path& path) {
  std::vector<fs::path> paths(fs::directory_iterator(path), {});
  std::ranges::sort(paths);
  return paths;
}

/// Each request gives 0 or an errno.
class Camera {
 public:
  Camera(int descriptor, bool blocks) : descriptor_(descriptor), blocks_(blocks) { choose_mode({}); }

  int answer(uint32_t request, void* argument) {
    is_gone_ = is_gone_ || is("unplugged");
    if (is_gone_) return ENODEV;
    if (request == VIDIOC_QUERYCAP) return describe(*static_cast<v4l2_capability*>(argument));
    if (is("metadata")) return ENOTTY;
    capture();
    switch (request) {
      case VIDIOC_G_INPUT: return *static_cast<int*>(argument) = 0;
      case VIDIOC_ENUMINPUT: return describe(*static_cast<v4l2_input*>(argument));
      case VIDIOC_S_FMT:
        if (!buffers_.empty()) return EBUSY;
        choose_mode(static_cast<v4l2_format*>(argument)->fmt.pix);
        [[fallthrough]];
      case VIDIOC_G_FMT: static_cast<v4l2_format*>(argument)->fmt.pix = format_; return 0;
      case VIDIOC_S_PARM: period_ = static_cast<v4l2_streamparm*>(argument)->parm.capture.timeperframe; [[fallthrough]];
      case VIDIOC_G_PARM:
        static_cast<v4l2_streamparm*>(argument)->parm.capture = {V4L2_CAP_TIMEPERFRAME, 0, period_};
        return 0;
      case VIDIOC_REQBUFS: return allocate(*static_cast<v4l2_requestbuffers*>(argument));
      case VIDIOC_QUERYBUF:
      case VIDIOC_QBUF: return take(*static_cast<v4l2_buffer*>(argument), request == VIDIOC_QBUF);
      case VIDIOC_DQBUF: return give(*static_cast<v4l2_buffer*>(argument));
      case VIDIOC_STREAMON: due_ = Clock::now(); return buffers_.empty() ? EINVAL : 0;
      case VIDIOC_STREAMOFF: due_.reset(), empty_.clear(), filled_.clear(); return 0;
      default: return ENOTTY;
    }
  }

 private:
  static int describe(v4l2_capability& capability) {
    const uint32_t common = V4L2_CAP_STREAMING | V4L2_CAP_DEVICE_CAPS;
    capability = {.capabilities = common | V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_META_CAPTURE};
    capability.device_caps = V4L2_CAP_STREAMING | (is("metadata") ? V4L2_CAP_META_CAPTURE : V4L2_CAP_VIDEO_CAPTURE);
    return 0;
  }

  static int describe(v4l2_input& input) {
    if (input.index != 0) return EINVAL;
    input = {.type = V4L2_INPUT_TYPE_CAMERA};
    return 0;
  }

  /// A driver refuses no format. It answers with the nearest that it has.
  void choose_mode(const v4l2_pix_format& wanted) {
    int best = -1;
    for (const fs::path& path : sorted_entries(folder())) {
      v4l2_pix_format mode = {.field = V4L2_FIELD_NONE, .colorspace = V4L2_COLORSPACE_SRGB};
      char* code = reinterpret_cast<char*>(&mode.pixelformat);
      if (std::sscanf(path.filename().c_str(), "%4c_%ux%u", code, &mode.width, &mode.height) != 3) continue;
      const int likeness = (mode.pixelformat == wanted.pixelformat ? 2 : 0) + (mode.width == wanted.width ? 1 : 0);
      if (likeness <= best) continue;
      best = likeness;
      frames_ = sorted_entries(path);
      for (const fs::path& frame : frames_) mode.sizeimage = std::max<uint32_t>(mode.sizeimage, fs::file_size(frame));
      if (mode.pixelformat == V4L2_PIX_FMT_YUYV) mode.bytesperline = mode.sizeimage / mode.height;
      format_ = mode;
    }
  }

  int allocate(v4l2_requestbuffers& request) {
    if (request.type != V4L2_BUF_TYPE_VIDEO_CAPTURE || request.memory != V4L2_MEMORY_MMAP) return EINVAL;
    if (due_) return EBUSY;
    request.count = std::min<uint32_t>(request.count, VIDEO_MAX_FRAME);
    const uint32_t pitch = (format_.sizeimage / getpagesize() + 1) * getpagesize();
    buffers_.assign(request.count, {.type = request.type, .memory = request.memory, .length = format_.sizeimage});
    for (uint32_t i = 0; i < request.count; ++i) buffers_[i].index = i, buffers_[i].m.offset = i * pitch;
    return ftruncate(descriptor_, off_t{pitch} * request.count) == 0 ? 0 : ENOMEM;
  }

  int take(v4l2_buffer& buffer, bool queues) {
    const uint32_t index = buffer.index;
    if (index >= buffers_.size()) return EINVAL;
    if (queues && std::ranges::count(empty_, index) + std::ranges::count(filled_, index) > 0) return EINVAL;
    if (queues) empty_.push_back(index);
    buffer = buffers_[index];
    return 0;
  }

  int give(v4l2_buffer& buffer) {
    if (!due_) return EINVAL;
    for (; blocks_ && filled_.empty(); capture()) std::this_thread::sleep_for(1ms);
    if (filled_.empty()) return EAGAIN;
    buffer = buffers_[filled_.front()];
    filled_.pop_front();
    return 0;
  }

  /// Makes up for the time since the last request. A frame that found no empty buffer is lost.
  void capture() {
    for (; due_ && *due_ <= Clock::now(); *due_ += 1'000'000us * period_.numerator / period_.denominator, ++sequence_) {
      if (empty_.empty() || is("stalled")) continue;
      const fs::path& frame = frames_[sequence_ % frames_.size()];
      std::ifstream file(frame, std::ios::binary);
      const std::string bytes(std::istreambuf_iterator<char>(file), {});
      v4l2_buffer& buffer = buffers_[filled_.emplace_back(empty_.front())];
      empty_.pop_front();
      buffer.bytesused = static_cast<uint32_t>(pwrite(descriptor_, bytes.data(), bytes.size(), buffer.m.offset));
      buffer.flags = V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC | (frame.extension() == ".error" ? V4L2_BUF_FLAG_ERROR : 0);
      buffer.timestamp = {due_->time_since_epoch() / 1s, due_->time_since_epoch() % 1s / 1us};
      buffer.sequence = sequence_;
    }
  }

  const int descriptor_;
  const bool blocks_;
  bool is_gone_ = false;
  v4l2_pix_format format_{};
  v4l2_fract period_ = {1, 30};
  std::vector<fs::path> frames_;
  std::vector<v4l2_buffer> buffers_;
  std::deque<uint32_t> empty_;
  std::deque<uint32_t> filled_;
  std::optional<Clock::time_point> due_;  ///< the next frame's time, while it streams
  uint32_t sequence_ = 0;
};

std::mutex mutex;
std::atomic<int> open_descriptor = -1;
Camera* camera = nullptr;

int failing(int error) { return errno = error, -1; }

int open_path(const char* path, int flags, va_list rest) {
  static auto* const next = reinterpret_cast<decltype(&open64)>(dlsym(RTLD_NEXT, "open64"));
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const char* own = std::getenv("MOCK_CAMERA_PATH");
  if (own == nullptr || std::strcmp(path, own) != 0) return next(path, flags, has_mode ? va_arg(rest, mode_t) : 0);
  const std::lock_guard lock(mutex);
  if (is("unplugged")) return failing(ENOENT);
  if (open_descriptor >= 0) return failing(EBUSY);
  const int descriptor = memfd_create("mock camera", 0);
  camera = new Camera(descriptor, (flags & O_NONBLOCK) == 0);
  return open_descriptor = descriptor;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int open64(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = open_path(path, flags, rest);
  va_end(rest);
  return descriptor;
}
int open(const char* path, int flags, ...) __attribute__((alias("open64")));

int ioctl(int descriptor, unsigned long request, ...) noexcept {
  static auto* const next = reinterpret_cast<decltype(&ioctl)>(dlsym(RTLD_NEXT, "ioctl"));
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (descriptor < 0 || descriptor != open_descriptor) return next(descriptor, request, argument);
  const std::lock_guard lock(mutex);
  const int error = camera->answer(static_cast<uint32_t>(request), argument);
  return error == 0 ? 0 : failing(error);
}

int close(int descriptor) {
  static auto* const next = reinterpret_cast<decltype(&close)>(dlsym(RTLD_NEXT, "close"));
  if (descriptor >= 0 && descriptor == open_descriptor) {
    const std::lock_guard lock(mutex);
    delete camera;
    open_descriptor = -1;
  }
  return next(descriptor);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
