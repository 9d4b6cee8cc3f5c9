#include <set>

#include "base/files.h"
#include "c_api/handles.h"
#include "c_api/report.h"
#include "import/caffe/net.h"
#include "import/model_files.h"
#include "tools/json.h"
#include "tools/json_values.h"
#include "video/address.h"
#include "vision/labels.h"

using namespace foveal;
using namespace foveal::c_api;

namespace {

/// A line has nothing of a picture but its size.
class SizeOnly final : public vision::Picture {
 public:
  SizeOnly(int width, int height) : width_(width), height_(height) {}

  int width() const override { return width_; }
  int height() const override { return height_; }
  void copy_to(const vision::PixelBuffer& /*buffer*/) const override { fail(ErrorKind::usage, "there are no pixels"); }

 private:
  int width_;
  int height_;
};

vision::Result to_result(const foveal_event_info& info, size_t frame) {
  if (info.kind != FOVEAL_EVENT_RESULT) fail(ErrorKind::usage, "the event is not a result");
  vision::Result result = {.picture = std::make_shared<SizeOnly>(info.width, info.height),
                           .latency_ms = info.latency_ms};
  if (info.time >= 0) result.moment = vision::Moment{info.index, info.time, info.live != 0, info.damaged != 0};
  for (const foveal_class& ranked : array(info.classes, info.class_count, "classes")) {
    result.classes.push_back({ranked.class_id, optional_text(ranked.label), ranked.score});
  }
  if (!result.classes.empty()) return result;

  const foveal_results& results = required(info.results, "results");
  if (frame >= results.frames.size()) fail(ErrorKind::usage, "the results have no frame {}", frame);
  result.found = {results.frames[frame].details, results.frames[frame].truncated};
  for (vision::Detection& found : result.found.detections) {
    found.label = results.labels->at(static_cast<size_t>(found.class_id));
  }
  return result;
}

std::set<std::string> external_data_of(const std::filesystem::path& model) {
  std::set<std::string> locations;
  try {
    importer::visit_data_files(model, [&](const std::string& location) { locations.insert(location); });
  } catch (const Error&) {
    importer::ModelFile::open(model);  // fails alike, in the words of a load
    throw;
  }
  return locations;
}

foveal_report* json_report(const tools::Json& json) { return new foveal_report{tools::line(json)}; }

}  // namespace

foveal_status foveal_result_json(const foveal_event_info* result, size_t frame, const char* device,
                                 foveal_report** report) {
  return create(report, [&] {
    const foveal_event_info info = sized(result, "foveal_event_info");
    std::string json;
    tools::add_result_json(json, required_text(info.name, "name"), required_text(device, "device"),
                           to_result(info, frame));
    return new foveal_report{std::move(json)};
  });
}

foveal_status foveal_source_name(const char* source, foveal_report** report) {
  return create(report, [&] { return json_report(video::display_name(required_text(source, "source"))); });
}

foveal_status foveal_labels_read(const char* path, foveal_report** report) {
  return create(report, [&] { return json_report(vision::read_labels(path_from_utf8(required_text(path, "path")))); });
}

foveal_status foveal_model_files(const char* path, foveal_report** report) {
  return create(report, [&] {
    const std::filesystem::path model = path_from_utf8(required_text(path, "path"));
    if (const auto net = importer::caffe::files_of(model)) {
      return json_report({{"model", to_utf8(net->prototxt.filename())},
                          {"data_files", tools::Json::array({to_utf8(net->caffemodel.filename())})}});
    }
    return json_report({{"model", to_utf8(model.filename())}, {"data_files", external_data_of(model)}});
  });
}
