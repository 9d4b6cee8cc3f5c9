#include "tools/json.h"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

namespace foveal::tools {
namespace {

using Json = nlohmann::ordered_json;

std::string line(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// The shortest decimal that reads back as the same float: 0.91, where plain widening prints 0.9100000262260437.
double shortest(float value) {
  const std::string text = fmt::format("{}", value);
  double wide = value;
  std::from_chars(text.data(), text.data() + text.size(), wide);
  return wide;
}

double rounded(double value) { return std::round(value * 1e4) / 1e4; }

}  // namespace

std::string detections_json(std::string_view source, const FrameView& frame, std::string_view device,
                            const vision::FrameResult& result) {
  Json detections = Json::array();
  for (const vision::Detection& found : result.detections) {
    const auto [x1, y1, x2, y2] = found.box;
    detections.push_back({{"class_id", found.class_id},
                          {"label", found.label},
                          {"score", shortest(found.score)},
                          {"box", {shortest(x1), shortest(y1), shortest(x2), shortest(y2)}}});
  }
  Json json = {{"source", source}, {"width", frame.width}, {"height", frame.height}, {"device", device}};
  json["detections"] = std::move(detections);
  if (result.truncated) json["truncated"] = true;
  return line(json);
}

std::string failure_json(std::string_view source, std::string_view error) {
  return line({{"source", source}, {"error", error}});
}

std::string bench_json(const BenchReport& report) {
  Json json = {{"model", report.model},
               {"device", report.device},
               {"device_name", report.description},
               {"precision", name_of(report.precision)},
               {"batch", report.batch},
               {"load_ms", rounded(report.load_ms)},
               {"device_open_ms", rounded(report.device_open_ms)},
               {"first_ms", rounded(report.first_ms)},
               {"iterations", report.iterations},
               {"p50_ms", rounded(report.p50_ms)},
               {"p99_ms", rounded(report.p99_ms)}};
  if (report.gpu_p50_ms) json["gpu_p50_ms"] = rounded(*report.gpu_p50_ms);
  json["cpu_ms"] = rounded(report.cpu_ms);
  json["per_second"] = rounded(report.per_second);
  json["idle_cpu_percent"] = rounded(report.idle_cpu_percent);
  json["after_idle_ms"] = rounded(report.after_idle_ms);
  json["transfers"] = {{"uploads", report.transfers.uploads},
                       {"uploaded_bytes", report.transfers.uploaded_bytes},
                       {"downloads", report.transfers.downloads},
                       {"downloaded_bytes", report.transfers.downloaded_bytes}};
  json["step_count"] = report.step_count;
  for (const StepTime& step : report.steps) {
    const Json time = step.microseconds ? Json(rounded(*step.microseconds)) : Json();
    json["steps"].push_back({{"kernel", step.kernel}, {"node", step.node}, {"us", time}});
  }
  return line(json);
}

std::string outputs_json(std::string_view device, std::span<const TensorInfo> outputs,
                         std::span<const std::filesystem::path> files) {
  Json json = {{"device", device}, {"outputs", Json::array()}};
  for (size_t i = 0; i < outputs.size(); ++i) {
    json["outputs"].push_back({{"name", outputs[i].name},
                               {"dtype", name_of(outputs[i].dtype)},
                               {"shape", outputs[i].shape},
                               {"file", to_utf8(files[i])}});
  }
  return line(json);
}

std::string cache_json(const DiskCache& cache) {
  const DiskCache::Usage usage = cache.usage();
  return line({{"folder", to_utf8(cache.folder())},
               {"entries", usage.entries},
               {"bytes", usage.bytes},
               {"limit_bytes", DiskCache::kDefaultLimit}});
}

}  // namespace foveal::tools
