#include "vision/detection_graph.h"

#include <cstddef>

#include "vision/row_reader.h"

namespace foveal::vision {
namespace {

using ir::Expr;
using ir::Index;
using ir::ValueId;
using portable::BackMap;

constexpr int64_t floats_in(size_t bytes) { return static_cast<int64_t>(bytes / sizeof(float)); }

class DetectionBuilder {
 public:
  DetectionBuilder(ir::Graph& graph, const Head& head, const DetectionPlan& plan)
      : builder_(graph),
        head_(head),
        plan_(plan),
        input_(image_extents(graph)),
        fit_(plan.input.fit.value_or(head.input.fit)),
        nms_{.back_maps = feed_frames(builder_, head.input, plan.input),
             .class_count = head.classes,
             .rivals = head.rivals},
        reader_(builder_, head, input_) {}

  void build() {
    add_candidates();
    found_ = builder_.nms(nms_, plan_.capacity);
    builder_.output("detections", found_);
    if (plan_.boxes_only) return;
    if (head_.task == Task::pose) add_keypoints();
    if (head_.task == Task::obb) add_rotations();
    if (head_.task == Task::segment) add_masks();
  }

 private:
  using Field = std::function<Expr(const Index& row, const Expr& place)>;

  ValueId for_each_anchor(int64_t fields, const Field& field) {
    return builder_.map(DType::f32, {input_[0], head_.anchors, fields},
                        [&](const Index& at) { return field(at, at[2]); });
  }

  /// Only the anchors that were found are read. The rows beyond them are zero.
  ValueId for_each_found(int64_t fields, const Field& field) {
    return builder_.map(DType::f32, {input_[0], plan_.capacity, fields}, [&](const Index& at) {
      const auto number = [&](const Expr& row, size_t offset) {
        return ir::apply(ir::Fn::to_integer, {builder_.load(found_, {at[0], row, ir::integer(floats_in(offset))})});
      };
      const Expr count = number(ir::integer(0), offsetof(portable::DetectionsHeader, count));
      const Expr anchor = number(at[1] + 1, offsetof(portable::DetectionRow, anchor));
      const Index row = {at[0], min(max(anchor, ir::integer(0)), ir::integer(head_.anchors - 1))};
      return select(less(at[1], count), field(row, at[2]), ir::real(0));
    });
  }

  /// The field of the row's BackMap that is `axis` after `offset`.
  Expr back(const Index& row, size_t offset, const Expr& axis) const {
    return builder_.load(nms_.back_maps, {row[0], axis + floats_in(offset)});
  }

  void add_candidates() {
    nms_.boxes = for_each_anchor(4, [&](const Index& at, const Expr& which) { return reader_.corner(at, which); });
    if (head_.task == Task::obb && head_.rivals != ir::Rivals::none) {
      nms_.gaussians = for_each_anchor(portable::kGaussianFloats,
                                       [&](const Index& at, const Expr& which) { return reader_.gaussian(at, which); });
    }
    const Shape anchors = {input_[0], head_.anchors};
    if (head_.scoring == Scoring::chosen) {
      nms_.scores = builder_.map(DType::f32, anchors, [&](const Index& at) { return reader_.score(at, {}); });
      nms_.classes = builder_.map(DType::i32, anchors, [&](const Index& at) { return reader_.chosen_class(at); });
    } else if (head_.scoring == Scoring::sigmoid || (plan_.multi_label && head_.rivals != ir::Rivals::none)) {
      nms_.scores =
          for_each_anchor(head_.classes, [&](const Index& at, const Expr& id) { return reader_.score(at, id); });
    } else {
      std::tie(nms_.classes, nms_.scores) = builder_.arg_max(
          anchors, head_.classes, [&](const Index& at, const Index& id) { return reader_.score(at, id[0]); });
    }
  }

  void add_keypoints() {
    const int64_t points = head_.extras / head_.keypoint_fields;
    builder_.output(
        "keypoints", for_each_found(3 * points, [&](const Index& row, const Expr& place) {
          const Expr part = floor_mod(place, 3);
          const Expr axis = min(part, ir::integer(1));
          const Expr value = reader_.extra(
              row, floor_div(place, 3) * head_.keypoint_fields + min(part, ir::integer(head_.keypoint_fields - 1)));
          const Expr ratio = back(row, offsetof(BackMap, ratio_x), axis);
          const Expr extent = back(row, offsetof(BackMap, width), axis);
          const Expr room =
              pick(axis, {ir::real(static_cast<float>(input_[3])), ir::real(static_cast<float>(input_[2]))});
          // Unlike its boxes, Ultralytics' keypoints go back by the padding before it is rounded.
          const Expr pad = fit_ == ir::Fit::letterbox ? (room - extent * ratio) * ir::real(0.5F)
                                                      : back(row, offsetof(BackMap, pad_x), axis);
          const Expr position = min(max((value - pad) / ratio, ir::real(0)), extent);
          return select(less(part, ir::integer(2)), position, head_.keypoint_fields == 3 ? value : ir::real(1));
        }));
  }

  void add_rotations() {
    if (fit_ == ir::Fit::stretch)
      fail(ErrorKind::usage, "a rotated box would not be a rectangle after a stretch; choose another fit");
    builder_.output("rotations", for_each_found(5, [&](const Index& row, const Expr& place) {
                      const Expr axis = floor_mod(place, 2);
                      const Expr ratio = back(row, offsetof(BackMap, ratio_x), axis);
                      const Expr centre =
                          (reader_.centre(row, axis) - back(row, offsetof(BackMap, pad_x), axis)) / ratio;
                      return pick(floor_div(place, 2),
                                  {centre, reader_.size(row, axis) / ratio, reader_.extra(row, ir::integer(0))});
                    }));
  }

  void add_masks() {
    // The host finds each mask's place from these boxes, so both must be copies of the same numbers.
    const Field corner = [&](const Index& row, const Expr& which) {
      return builder_.load(nms_.boxes, {row[0], row[1], min(which, ir::integer(3))});
    };
    builder_.output(
        "mask_details", for_each_found(floats_in(sizeof(MaskDetails)), [&](const Index& row, const Expr& place) {
          return select(less(place, ir::integer(4)), corner(row, place), back(row, 0, max(place - 4, ir::integer(0))));
        }));
    const Shape shape = builder_.shape(head_.prototypes);
    const ir::Masks masks = {
        .detections = found_,
        .boxes = for_each_found(4, corner),
        .coefficients = for_each_found(head_.extras,
                                       [&](const Index& row, const Expr& place) { return reader_.extra(row, place); }),
        .prototypes = builder_.map(DType::f32, {shape[0], shape[2], shape[3], shape[1]},
                                   [&](const Index& at) {
                                     return builder_.load(head_.prototypes, {at[0], at[3], at[1], at[2]});
                                   }),
        .height = input_[2],
        .width = input_[3]};
    builder_.output("masks", builder_.masks(masks));
  }

  ir::Builder builder_;
  const Head& head_;
  const DetectionPlan& plan_;
  Shape input_;
  ir::Fit fit_;
  ir::Nms nms_;
  RowReader reader_;
  ValueId found_ = -1;
};

}  // namespace

void add_detection(ir::Graph& graph, const Head& head, const DetectionPlan& plan) {
  // An FP16 file's outputs would round boxes to half a pixel.
  for (const ir::Port& port : graph.outputs) {
    ir::Value& output = graph[port.value];
    if (is_real(output.dtype) && !output.constant) output.dtype = DType::f32;
  }
  graph.outputs.clear();
  DetectionBuilder(graph, head, plan).build();
}

}  // namespace foveal::vision
