#include "tools/eval/result_formats.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "base/paths.h"
#include "image/outline.h"
#include "tools/json.h"
#include "tools/printable.h"

namespace foveal::tools {
namespace {

/// In pixels: a polygon for a mask or a rotated box, or else the box's centre and size.
std::vector<std::array<float, 2>> yolo_pairs(const vision::Detection& found) {
  const auto [x1, y1, x2, y2] = found.box;
  if (found.rotated) {
    const auto corners = found.rotated->corners();
    return {corners.begin(), corners.end()};
  }
  if (!found.mask) return {{(x1 + x2) / 2, (y1 + y2) / 2}, {x2 - x1, y2 - y1}};
  std::vector<std::array<float, 2>> corners;
  for (const auto& [x, y] : image::outline_of(*found.mask))
    corners.push_back({static_cast<float>(x), static_cast<float>(y)});
  if (corners.empty()) return {{x1, y1}, {x2, y1}, {x2, y2}, {x1, y2}};
  return corners;
}

std::string keypoint_values(const vision::Detection& found, std::string_view separator) {
  std::vector<float> values;
  for (const image::Keypoint& point : found.keypoints) values.insert(values.end(), {point.x, point.y, point.score});
  return fmt::format("{}", fmt::join(values, separator));
}

std::string rotated_values(const image::RotatedBox& box) {
  return fmt::format("{},{},{},{},{}", box.centre_x, box.centre_y, box.width, box.height, box.angle);
}

/// COCO numbers its 80 classes from 1 to 90, and any other model's are their own numbers.
std::vector<std::optional<int64_t>> usual_category_ids(std::span<const std::string> labels) {
  constexpr std::array<int64_t, 11> kLeftOut = {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83};
  const bool is_coco =
      labels.size() == 80 && labels[0] == "person" && labels[23] == "giraffe" && labels[79] == "toothbrush";
  std::vector<std::optional<int64_t>> ids;
  for (int64_t id = 0; ids.size() < labels.size(); ++id) {
    if (!is_coco || std::ranges::count(kLeftOut, id) == 0) ids.emplace_back(id);
  }
  return ids;
}

}  // namespace

std::string yolo_text(const vision::Result& result, bool with_scores) {
  const auto width = static_cast<float>(result.picture->width());
  const auto height = static_cast<float>(result.picture->height());
  std::string text;
  for (const vision::Detection& found : result.found.detections) {
    text += std::to_string(found.class_id);
    for (const auto& [x, y] : yolo_pairs(found)) text += fmt::format(" {:g} {:g}", x / width, y / height);
    for (const image::Keypoint& point : found.keypoints) {
      text += fmt::format(" {:g} {:g} {:g}", point.x / width, point.y / height, point.score);
    }
    text += with_scores ? fmt::format(" {:g}\n", found.score) : "\n";
  }
  return text;
}

std::string csv_header(vision::Task task) {
  std::string header = "source,frame,time,width,height,class_id,label,score,x1,y1,x2,y2";
  if (task == vision::Task::segment) header += ",mask";
  if (task == vision::Task::pose) header += ",keypoints";
  if (task == vision::Task::obb) header += ",centre_x,centre_y,box_width,box_height,angle";
  return header + '\n';
}

std::string csv_rows(std::string_view source, const vision::Result& result) {
  const std::string moment = result.moment ? fmt::format("{},{:.6f}", result.moment->frame, result.moment->time) : ",";
  std::string rows;
  for (const vision::Detection& found : result.found.detections) {
    rows += fmt::format("{},{},{},{},{},{},{},{}", csv_text(source), moment, result.picture->width(),
                        result.picture->height(), found.class_id, csv_text(found.label), found.score,
                        fmt::join(found.box, ","));
    if (found.mask) rows += ',' + found.mask->counts();  // of '0' to 'o', so without a comma or a call
    if (!found.keypoints.empty()) rows += ',' + keypoint_values(found, " ");
    if (found.rotated) rows += ',' + rotated_values(*found.rotated);
    rows += '\n';
  }
  return rows;
}

std::string coco_image_id(const std::string& name) {
  const bool is_number = !name.empty() && name.find_first_not_of("0123456789") == std::string::npos;
  return is_number ? name.substr(std::min(name.find_first_not_of('0'), name.size() - 1)) : json_string(name);
}

CocoResults::CocoResults(std::span<const std::string> labels, const std::optional<Dataset>& annotations) {
  if (!annotations) {
    category_ids_ = usual_category_ids(labels);
    return;
  }
  for (const std::optional<size_t>& category : match_categories(*annotations, labels).of_class) {
    category_ids_.push_back(category ? std::optional(annotations->categories[*category].id) : std::nullopt);
  }
  images_.emplace();
  for (const Sample& sample : annotations->samples) {
    images_->emplace(sample.image.filename(), Sample{.image = sample.image, .id = sample.id});
  }
}

std::string CocoResults::image_id(std::string_view source, const std::string& name) const {
  if (!images_) return coco_image_id(name);
  const std::filesystem::path path = path_from_utf8(source);
  const auto [first, end] = images_->equal_range(path.filename());
  for (auto listed = first; listed != end; ++listed) {
    // Folders count only where they tell images apart.
    const std::string ending = to_utf8(("/" / listed->second.image).make_preferred());
    if (std::next(first) == end || to_utf8(absolute_path(path)).ends_with(ending)) {
      return std::to_string(listed->second.id);
    }
  }
  fail(ErrorKind::source, "{}: the file of --coco-ids has no such image", source);
}

std::string CocoResults::entries(std::string_view source, const std::string& name, const vision::Result& result) {
  const std::string image = fmt::format(R"("image_id":{},"file_name":{})", image_id(source, name), json_string(source));
  std::string json;
  for (const vision::Detection& found : result.found.detections) {
    const std::optional<int64_t> category = category_ids_[static_cast<size_t>(found.class_id)];
    if (!category) continue;
    const auto [x1, y1, x2, y2] = found.box;
    json += std::exchange(is_first_, false) ? "\n" : ",\n";
    json += fmt::format(R"({{{},"category_id":{},"bbox":[{},{},{},{}],"score":{})", image, *category, x1, y1, x2 - x1,
                        y2 - y1, found.score);
    if (found.mask) add_mask_json(json += R"(,"segmentation":)", *found.mask);
    if (!found.keypoints.empty()) json += fmt::format(R"(,"keypoints":[{}])", keypoint_values(found, ","));
    if (found.rotated) json += fmt::format(R"(,"rbox":[{}])", rotated_values(*found.rotated));
    json += '}';
  }
  return json;
}

}  // namespace foveal::tools
