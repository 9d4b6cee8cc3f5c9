#include "tools/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace foveal::tools {
namespace {

using Json = nlohmann::ordered_json;

std::string line(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

double rounded(double value) { return std::round(value * 1e4) / 1e4; }

Json json_of(const backend::Transfers& transfers) {
  return {{"uploads", transfers.uploads},
          {"uploaded_bytes", transfers.uploaded_bytes},
          {"downloads", transfers.downloads},
          {"downloaded_bytes", transfers.downloaded_bytes}};
}

Json names_of(const std::vector<ir::Origin>& nodes) {
  Json names = Json::array();
  for (const ir::Origin& node : nodes) names.push_back(node.name);
  return names;
}

}  // namespace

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
  if (report.video) {
    json["calls"] = report.video->calls;
    json["dropped"] = report.video->dropped;
    json["decoders"] = report.video->decoders;
  } else {
    json["idle_cpu_percent"] = rounded(report.idle_cpu_percent);
    json["after_idle_ms"] = rounded(report.after_idle_ms);
  }
  json["transfers"] = json_of(report.transfers);
  json["step_count"] = report.step_count;
  for (const StepTime& step : report.steps) {
    const Json time = step.microseconds ? Json(rounded(*step.microseconds)) : Json();
    json["steps"].push_back({{"kernel", step.kernel}, {"node", step.node}, {"us", time}});
    if (!step.note.empty()) json["steps"].back()["note"] = step.note;
  }
  return line(json);
}

std::string explanation_json(const Explanation& report) {
  Json json = {{"model", report.model},
               {"device", report.device},
               {"device_name", report.description},
               {"precision", name_of(report.precision)},
               {"notes", report.notes},
               {"transfers", json_of(report.transfers)},
               {"steps", Json::array()},
               {"folded", names_of(report.folded)}};
  for (const ExplainedStep& step : report.steps) {
    json["steps"].push_back({{"device", report.device},
                             {"kernel", step.kernel},
                             {"precision", name_of(step.precision)},
                             {"nodes", names_of(step.nodes)}});
  }
  return line(json);
}

std::string eval_json(const EvalReport& report) {
  const auto add_figures = [&](Json& json, int64_t count, std::span<const Figure> figures) {
    json[report.scoring ? "objects" : "images"] = count;
    for (const Figure& figure : figures) json[std::string(figure.key)] = std::round(figure.value * 1e6) / 1e6;
  };
  Json json = {{"model", report.model},
               {"device", report.device},
               {"precision", name_of(report.precision)},
               {"images", report.images},
               {"failed", report.failed}};
  if (report.scoring) json["scoring"] = name_of(*report.scoring);
  add_figures(json, report.count, report.figures);
  for (const ClassScore& own : report.classes) {
    json["classes"].push_back({{"class_id", own.class_id}, {"label", own.label}});
    add_figures(json["classes"].back(), own.count, own.figures);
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
