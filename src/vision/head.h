#pragma once

#include <optional>
#include <vector>

#include "import/import.h"
#include "vision/family.h"

namespace foveal::vision {

/// What the first four fields of a row are.
enum class BoxForm : uint8_t {
  centre,     ///< cx, cy, w, h in the input's pixels
  corners,    ///< x1, y1, x2, y2 in the input's pixels
  fractions,  ///< cx, cy, w, h in fractions of the input
  grid,       ///< offsets and logarithms in the cells of `strides`
};

/// How a row gives its scores.
enum class Scoring : uint8_t {
  each_class,  ///< a score for each class
  objectness,  ///< a score for any object, then one for each class, to be multiplied
  chosen,      ///< a score, then its class
  sigmoid,     ///< a logit for each class, each of which may be a detection
  softmax,     ///< a logit for each class and a last one for no object
};

/// How to read a detector's outputs: a row of fields for each anchor.
struct Head {
  Family family = Family::yolov8;
  Task task = Task::detect;
  ir::Resample input;
  ir::Rivals rivals = ir::Rivals::same_class;
  float iou = 1;

  ir::ValueId rows = -1;
  ir::ValueId boxes = -1;       ///< `rows`, unless the boxes are an output of their own
  ir::ValueId prototypes = -1;  ///< of masks
  bool anchors_last = false;    ///< whether the rows are [N, fields, anchors] instead of [N, anchors, fields]
  int64_t anchors = 0;
  int64_t classes = 0;

  BoxForm box_form = BoxForm::centre;
  std::vector<int64_t> strides;
  Scoring scoring = Scoring::each_class;
  int64_t first_score = 4;
  /// The last fields of a row: mask coefficients, keypoints or an angle.
  int64_t first_extra = 0;
  int64_t extras = 0;
  int64_t keypoint_fields = 0;  ///< x and y, and where there are 3, a score
};

/// What the user said of a model.
struct HeadHints {
  std::optional<Family> family;
  std::optional<Task> task;
  int64_t labels = 0;  ///< how many were given
};

/// Tells the layout from the metadata, the graph and the outputs' shapes, where `hints` do not. The graph has one
/// image input. A layout that is not certain is a model error, never a guess.
Head recognise_head(const ir::Graph& graph, const importer::Metadata& metadata, const HeadHints& hints);

/// The metadata's entry, or nothing.
std::string_view entry_of(const importer::Metadata& metadata, std::string_view key);

}  // namespace foveal::vision
