// Reads sources with video::Reader alone, a thread for each, and prints what happens as lines of JSON.
//
//   video_probe [--NAME=VALUE...] SOURCE...
//
//   gpu=N  decode=auto|gpu|cpu  threads=N  matrix=601|709|2020  range=limited|full  udp=1  reconnect=0
//   open-ms=N  read-ms=N     the reader's options
//   frames=N    stop each source after so many         repeat=N   read each source so many times
//   pause-ms=N  sleep after each frame                 hold=N     keep so many frames before looking at one
//   dump=FILE   append each frame as RGB               write=FILE write the frames as a video
//   quiet=1     print no frames, to time decoding      stdin=1    interrupt all when stdin is closed
#include <malloc.h>
#include <unistd.h>

#include <cstdio>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/shared_library.h"
#include "base/system.h"
#include "gpu/device.h"
#include "video/pixels.h"
#include "video/reader.h"
#include "video/writer.h"

namespace {

using namespace foveal;
using namespace foveal::video;
using namespace std::chrono_literals;

std::map<std::string, std::string> flags;

std::string flag(const char* name) { return flags.contains(name) ? flags.at(name) : ""; }
int number(const char* name, int usual) { return flags.contains(name) ? std::stoi(flags.at(name)) : usual; }

std::string json_text(std::string_view text) {
  std::string result = "\"";
  for (const char c : text)
    result += c == '"' || c == '\\' || (c >= 0 && c < ' ') ? fmt::format("\\u{:04x}", int{c}) : std::string{c};
  return result + '"';
}

void print(size_t source, const std::string& fields) {
  fmt::print("{{\"source\": {}, {}}}\n", source, fields);
  std::fflush(stdout);
}

ReaderOptions options_for(size_t source) {
  ReaderOptions options;
  if (flags.contains("gpu")) options.gpu = number("gpu", 0);
  if (flag("decode") == "gpu") options.decode = Decode::gpu;
  if (flag("decode") == "cpu") options.decode = Decode::cpu;
  if (flag("matrix") == "601") options.matrix = ColourMatrix::bt601;
  if (flag("matrix") == "709") options.matrix = ColourMatrix::bt709;
  if (flag("matrix") == "2020") options.matrix = ColourMatrix::bt2020;
  if (flags.contains("range")) options.range = flag("range") == "full" ? ColourRange::full : ColourRange::limited;
  options.threads = number("threads", 0);
  options.rtsp_over_udp = number("udp", 0) != 0;
  options.reconnect = number("reconnect", 1) != 0;
  options.open_timeout = 1ms * number("open-ms", static_cast<int>(options.open_timeout.count()));
  options.read_timeout = 1ms * number("read-ms", static_cast<int>(options.read_timeout.count()));
  options.notice = [source](const std::string& message) { print(source, "\"notice\": " + json_text(message)); };
  return options;
}

void look_at(size_t source, const Frame& frame, const PixelCopier& copier, std::optional<Writer>& writer) {
  const FrameView& view = frame.view;
  if (flags.contains("dump") || writer) {
    std::string rgb(static_cast<size_t>(view.width) * static_cast<size_t>(view.height) * 3, '\0');
    const PixelBuffer to = {reinterpret_cast<uint8_t*>(rgb.data()), view.width, view.height, int64_t{view.width} * 3,
                            PixelFormat::rgb};
    copier.copy(view, to);
    if (flags.contains("dump")) std::ofstream(flag("dump"), std::ios::binary | std::ios::app) << rgb;
    if (writer) writer->write({to.data, to.width, to.height, to.pitch}, frame.time);
  }
  if (flags.contains("quiet")) return;
  print(source, fmt::format(R"("frame": {}, "time": {}, "width": {}, "height": {}, "nvdec": {}, "on_device": {}, )"
                            R"("in_place": {}, "damaged": {})",
                            frame.number, frame.time, view.width, view.height, frame.decoder == Decoder::nvdec,
                            view.memory == Memory::device, view.format == PixelFormat::yuv, frame.damaged));
}

int64_t drain(size_t source, Reader& reader, const PixelCopier& copier) {
  int64_t count = 0;
  std::deque<Frame> held;
  std::optional<Writer> writer;
  try {
    if (flags.contains("write")) writer.emplace(flag("write"), 0);
    for (; count != number("frames", -1); ++count) {
      std::optional<Frame> frame = reader.read();
      if (!frame) break;
      held.push_back(std::move(*frame));
      for (; std::ssize(held) > number("hold", 0); held.pop_front()) look_at(source, held.front(), copier, writer);
      std::this_thread::sleep_for(1ms * number("pause-ms", 0));
    }
    for (const Frame& frame : held) look_at(source, frame, copier, writer);
    if (writer) writer->finish();
  } catch (const Error& error) {
    print(source, "\"error\": " + json_text(error.what()));
  }
  const ReaderStatus status = reader.status();
  print(source, fmt::format(R"("state": "{}", "live": {}, "problem": {}, "codec": "{}", "frame_rate": {}, )"
                            R"("frame_count": {}, "reconnections": {}, "withheld": {})",
                            name_of(status.state), status.live, json_text(status.problem), status.codec,
                            status.frame_rate, status.frame_count, status.reconnections, status.withheld));
  return count;
}

int64_t read_all(const std::vector<std::string>& sources, const PixelCopier& copier) {
  std::deque<Reader> readers;
  for (const std::string& source : sources) readers.emplace_back(source, options_for(readers.size()));
  std::vector<int64_t> counts(sources.size());
  std::vector<std::thread> threads;
  for (size_t i = 0; i < sources.size(); ++i)
    threads.emplace_back([&, i] { counts[i] = drain(i, readers[i], copier); });
  if (flags.contains("stdin")) {
    while (std::getchar() != EOF) {
    }
    for (Reader& reader : readers) reader.interrupt();
  }
  int64_t total = 0;
  for (size_t i = 0; i < threads.size(); ++i) {
    threads[i].join();
    total += counts[i];
  }
  return total;
}

/// By all processes on the GPU.
double gpu_megabytes() {
  if (!flags.contains("gpu")) return 0;
  const gpu::Device device(number("gpu", 0));
  const gpu::Device::Scope scope(device);
  std::string why;
  void* function = SharedLibrary::open("libcuda.so.1", why).value().find("cuMemGetInfo_v2");
  size_t free = 0;
  size_t total = 0;
  gpu::check(reinterpret_cast<decltype(&cuMemGetInfo)>(function)(&free, &total), "asking for the free memory");
  return static_cast<double>(total - free) / 1e6;
}

std::string resources() {
  const auto entries = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  // Each new thread may get an arena of its own, which keeps what was freed in it.
  ::malloc_trim(0);
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return fmt::format(R"("descriptors": {}, "threads": {}, "resident_mb": {:.1f}, "gpu_mb": {})",
                     entries("/proc/self/fd"), entries("/proc/self/task"),
                     static_cast<double>(pages * ::getpagesize()) / 1e6, gpu_megabytes());
}

}  // namespace

int main(int count, char** arguments) try {
  std::vector<std::string> sources;
  for (const std::string& argument : std::vector<std::string>(arguments + 1, arguments + count)) {
    const size_t equals = argument.find('=');
    if (argument.starts_with("--")) {
      flags[argument.substr(2, equals - 2)] = argument.substr(equals + 1);
    } else {
      sources.push_back(argument);
    }
  }
  const PixelCopier copier(options_for(0).gpu);
  for (int round = 0; round < number("repeat", 1); ++round) {
    const auto started = Clock::now();
    const auto cpu_before = process_cpu_time();
    const int64_t frames = read_all(sources, copier);
    print(0, fmt::format(R"("round": {}, "frames": {}, "seconds": {:.3f}, "cpu_seconds": {:.3f}, {})", round, frames,
                         (Clock::now() - started) / 1.0s, (process_cpu_time() - cpu_before) / 1.0s, resources()));
  }
} catch (const Error& error) {
  print(0, "\"error\": " + json_text(error.what()));
}
