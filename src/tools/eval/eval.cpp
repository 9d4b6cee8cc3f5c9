#include "tools/eval/eval.h"

#include <algorithm>
#include <numeric>

#include "base/files.h"
#include "image/image.h"
#include "video/address.h"

namespace foveal::tools {
namespace {

struct SizeClass {
  std::string_view key, title;
  double least_area, most_area;
};

constexpr std::array<SizeClass, 3> kCocoSizes = {{{"map_small", "small", 0, 32 * 32},
                                                  {"map_medium", "medium", 32 * 32, 96 * 96},
                                                  {"map_large", "large", 96 * 96, 1e10}}};

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

Dataset read_dataset(const std::filesystem::path& path, bool for_classifier, const DatasetOptions& options) {
  std::error_code ignored;
  const bool is_footage = image::has_image_extension(path) || video::has_video_extension(to_utf8(path));
  if (is_footage && !std::filesystem::is_directory(path, ignored)) {
    fail(ErrorKind::source, "{}: a picture or a video has no labels to score against; give {}", to_utf8(path),
         for_classifier ? "a folder with a folder of images for each class"
                        : "a YOLO dataset's folder or YAML file, or a COCO .json file");
  }
  const bool is_coco = !for_classifier && image::lower_extension(path) == ".json";
  if (is_coco && !options.split.empty()) fail(ErrorKind::usage, "a COCO file is one split; leave out --split");
  if (!is_coco && !options.images.empty()) fail(ErrorKind::usage, "--images goes with a COCO .json file");
  if (for_classifier) return read_class_folders(path, options);
  Dataset dataset = is_coco ? read_coco_data(path, options) : read_yolo_data(path, options);
  if (std::ranges::all_of(dataset.samples, [](const Sample& sample) { return sample.truths.empty(); })) {
    fail(ErrorKind::source, "{}: the dataset has no objects, so there is nothing to score", to_utf8(path));
  }
  return dataset;
}

std::string_view name_of(Scoring scoring) { return scoring == Scoring::coco ? "coco" : "ultralytics"; }

Evaluation::Evaluation(const Dataset& dataset, vision::Predictor predictor, std::optional<Scoring> scoring,
                       std::span<const int> classes)
    : dataset_(dataset),
      predictor_(std::move(predictor)),
      scoring_(scoring.value_or(dataset.format == DatasetFormat::coco ? Scoring::coco : Scoring::ultralytics)),
      match_(match_categories(dataset, predictor_.labels())) {
  for (size_t id = 0; id < match_.of_class.size() && !classes.empty(); ++id) {
    if (std::ranges::count(classes, static_cast<int>(id)) == 0) match_.of_class[id].reset();
  }
  const size_t categories = dataset.categories.size();
  if (predictor_.classifier()) {
    hits_.resize(categories);
    return;
  }
  const vision::Task task = predictor_.detector()->trained_task();
  const std::string& model = predictor_.model().file().name();
  if (task == vision::Task::obb) fail(ErrorKind::model, "{}: rotated boxes cannot be scored, only upright ones", model);
  if (task == vision::Task::pose && dataset.has_polygons) {
    fail(ErrorKind::source, "{} gives keypoints, but the labels read as polygons; give kpt_shape in a YAML file",
         model);
  }
  meters_.emplace_back(scoring_, categories);
  if (scoring_ != Scoring::coco) return;
  for (const SizeClass& size : kCocoSizes) meters_.emplace_back(scoring_, categories, size.least_area, size.most_area);
}

void Evaluation::add(const vision::Result& result) {
  const Sample& sample = dataset_.samples.at(static_cast<size_t>(result.index));
  if (predictor_.classifier()) {
    const size_t category = sample.truths.front().category;
    Hits& hits = hits_[category];
    ++hits.images;
    for (size_t rank = 0; rank < std::min<size_t>(result.classes.size(), 5); ++rank) {
      if (match_.of_class[static_cast<size_t>(result.classes[rank].class_id)] != category) continue;
      hits.first += rank == 0 ? 1 : 0;
      ++hits.in_five;
    }
  } else {
    add_boxes(sample, result);
  }
  ++images_;
}

void Evaluation::add_boxes(const Sample& sample, const vision::Result& result) {
  const int width = result.picture->width();
  const int height = result.picture->height();
  if (sample.width > 0 && sample.height > 0 && (sample.width != width || sample.height != height)) {
    fail(ErrorKind::source, "{}: it is {}x{} when upright, but its annotations are for {}x{}", to_utf8(sample.image),
         width, height, sample.width, sample.height);
  }
  std::vector<Truth> truths = sample.truths;
  for (Truth& truth : truths) {
    const Region& box = truth.box;
    if (dataset_.format != DatasetFormat::yolo) break;
    truth.box = {box.x * width, box.y * height, box.width * width, box.height * height};
  }
  std::vector<Guess> guesses;
  for (const vision::Detection& found : result.found.detections) {
    const std::optional<size_t> category = match_.of_class[static_cast<size_t>(found.class_id)];
    const auto [x1, y1, x2, y2] = found.box;
    if (category) guesses.push_back({*category, found.score, {x1, y1, x2 - x1, y2 - y1}});
  }
  for (PrecisionMeter& meter : meters_) meter.add(truths, guesses);
}

std::vector<Figure> Evaluation::figures_of(size_t category) const {
  if (predictor_.classifier()) {
    const Hits& hits = hits_[category];
    const auto share = [&](int64_t count) { return static_cast<double>(count) / static_cast<double>(hits.images); };
    return {{"top1", "top-1", share(hits.first)}, {"top5", "top-5", share(hits.in_five)}};
  }
  const AtEachIou areas = meters_.front().average_precision(category);
  return {{"map50_95", "mAP50-95", mean_of(areas)}, {"map50", "mAP50", areas[0]}, {"map75", "mAP75", areas[5]}};
}

EvalReport Evaluation::report() const {
  const runtime::Model& model = predictor_.model();
  const bool classifies = predictor_.classifier() != nullptr;
  EvalReport report = {.model = model.file().name(),
                       .device = model.backend().device(),
                       .precision = model.backend().precision(),
                       .scoring = classifies ? std::nullopt : std::optional(scoring_),
                       .images = images_,
                       .failed = std::ssize(dataset_.samples) - images_};
  for (size_t id = 0; id < match_.of_class.size(); ++id) {
    const std::optional<size_t> category = match_.of_class[id];
    if (!category) continue;
    const int64_t count = classifies ? hits_[*category].images : meters_.front().objects(*category);
    if (count == 0) continue;
    const std::string& name = dataset_.categories[*category].name;
    const std::string& label = predictor_.labels()[id];
    const bool is_unnamed = label == std::to_string(id) && !name.empty();
    report.classes.push_back({static_cast<int>(id), is_unnamed ? name : label, count, figures_of(*category)});
    report.count += count;
  }
  if (report.classes.empty()) fail(ErrorKind::source, "no image that gave a result is labelled with a class to score");

  // Accuracy weighs every image alike, and mAP every class.
  report.figures = report.classes.front().figures;
  for (size_t i = 0; i < report.figures.size(); ++i) {
    double sum = 0;
    for (const ClassScore& own : report.classes)
      sum += own.figures[i].value * static_cast<double>(classifies ? own.count : 1);
    report.figures[i].value = sum / static_cast<double>(classifies ? report.count : std::ssize(report.classes));
  }
  for (size_t size = 1; size < meters_.size(); ++size) {
    std::vector<double> means;
    for (const std::optional<size_t>& category : match_.of_class) {
      if (!category || meters_[size].objects(*category) == 0) continue;
      means.push_back(mean_of(meters_[size].average_precision(*category)));
    }
    if (!means.empty())
      report.figures.push_back({kCocoSizes[size - 1].key, kCocoSizes[size - 1].title, mean_of(means)});
  }
  return report;
}

}  // namespace foveal::tools
