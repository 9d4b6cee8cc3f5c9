// What a graph tells of its outputs, where shapes and metadata leave a layout open.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace foveal::vision {

/// An element of a tensor.
struct Element {
  ir::ValueId value = -1;
  std::vector<int64_t> at;
};

/// Follows values back through whatever only moves them: views, gathers and Concats.
class Lineage {
 public:
  /// The graph must stay as it is.
  explicit Lineage(const ir::Graph& graph);

  /// How many of the model's nodes have this type.
  int64_t count(std::string_view node_type) const;

  bool is_sigmoid(const Element& element) const;
  /// Where a real element is an integer below some count, as a class is, that count. 0 where the count is not known.
  std::optional<int64_t> choices(const Element& element) const;

  /// Whether the value is what convolutions gave, so that no box in it has been decoded.
  bool is_undecoded(ir::ValueId id) const;
  /// Whether an exponential stands between the last convolutions and the value, as where YOLOX decodes its sizes.
  bool takes_exponential(ir::ValueId id) const;
  /// The extents of the tensors that were joined along `axis` to make the value: its own alone where none were.
  std::vector<int64_t> parts(ir::ValueId id, int axis) const;

 private:
  /// The expression that computes what a load reads, or a load of what no Map computes.
  ir::Expr origin(ir::Expr load) const;
  ir::Expr origin(const Element& element) const;
  template <class Primitive>
  const Primitive* written_by(ir::ValueId id) const {
    const ir::Op* op = writers_[static_cast<size_t>(id)];
    return op == nullptr ? nullptr : op->as<Primitive>();
  }

  const ir::Graph& graph_;
  std::vector<const ir::Op*> writers_;
};

}  // namespace foveal::vision
