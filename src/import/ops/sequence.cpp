// Sequences exist only at import, as lists of tensors. An optional value is likewise just there, or left out.
#include "import/ops/axes.h"
#include "import/ops/layout.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

/// Input `i` as a place in the sequence, up to `last`, which it also is where it is left out.
Sequence::iterator place_in(Node& node, size_t i, Sequence& sequence, int64_t last) {
  const int64_t given = node.has_input(i) ? node.constant_integer(i) : last;
  const int64_t place = given < 0 ? given + std::ssize(sequence) : given;
  if (place < 0 || place > last) refuse("a sequence of {} has no position {}", sequence.size(), given);
  return sequence.begin() + place;
}

ValueId sequence_empty(Node& node) {
  node.ignore("dtype");
  return node.add_sequence({});
}

ValueId sequence_construct(Node& node) {
  Sequence sequence;
  for (size_t i = 0; i < node.input_count(); ++i) sequence.push_back(node.input(i));
  return node.add_sequence(std::move(sequence));
}

ValueId sequence_at(Node& node) {
  Sequence sequence = node.sequence(0);
  node.input(1);
  return *place_in(node, 1, sequence, std::ssize(sequence) - 1);
}

ValueId sequence_insert(Node& node) {
  Sequence sequence = node.sequence(0);
  sequence.insert(place_in(node, 2, sequence, std::ssize(sequence)), node.input(1));
  return node.add_sequence(std::move(sequence));
}

ValueId sequence_erase(Node& node) {
  Sequence sequence = node.sequence(0);
  sequence.erase(place_in(node, 1, sequence, std::ssize(sequence) - 1));
  return node.add_sequence(std::move(sequence));
}

ValueId sequence_length(Node& node) {
  return node.builder().constant(Tensor::of<int64_t>(DType::i64, {}, {std::ssize(node.sequence(0))}));
}

ValueId split_to_sequence(Node& node) {
  constexpr int64_t kMostPieces = 1 << 16;
  const Shape shape = node.shape(0);
  const size_t axis = checked_axis(node.integer("axis", 0), shape.size());
  const bool keeps_axis = node.flag("keepdims", true) || node.has_input(1);
  Integers sizes = node.has_input(1) ? node.constant_integers(1) : Integers{1};
  if (!node.has_input(1) || node.shape(1).empty()) {
    const int64_t size = sizes.front();
    if (size < 1 || shape[axis] / size > kMostPieces) refuse("it cannot cut {} into pieces of {}", shape[axis], size);
    sizes.assign(static_cast<size_t>(shape[axis] / size), size);
    if (shape[axis] % size != 0) sizes.push_back(shape[axis] % size);
  }
  Sequence pieces = split_into(node, node.input(0), axis, sizes);
  if (!keeps_axis) {
    for (ValueId& piece : pieces) piece = reshaped(node, piece, ReducedAxes(shape, {axis}, false).shape());
  }
  return node.add_sequence(std::move(pieces));
}

ValueId concat_from_sequence(Node& node) {
  const auto axis = node.required<int64_t>("axis");
  return node.flag("new_axis") ? stacked(node, node.sequence(0), axis) : joined(node, node.sequence(0), axis);
}

ValueId optional_has_element(Node& node) {
  node.ignore_input(0);
  return node.builder().constant(Tensor::of<uint8_t>(DType::boolean, {}, {node.has_input(0)}));
}

ValueId optional_element(Node& node) { return node.tensor_or_sequence(0); }

}  // namespace

OperatorTable sequence_operators() {
  return {
      {"ConcatFromSequence", concat_from_sequence},
      {"Optional", {optional_element, "Not an empty one."}},
      {"OptionalGetElement", optional_element},
      {"OptionalHasElement", optional_has_element},
      {"SequenceAt", {sequence_at, "", {1}}},
      {"SequenceConstruct", sequence_construct},
      {"SequenceEmpty", sequence_empty},
      {"SequenceErase", {sequence_erase, "", {1}}},
      {"SequenceInsert", {sequence_insert, "", {2}}},
      {"SequenceLength", sequence_length},
      {"SplitToSequence", {split_to_sequence, "", {1}}},
  };
}

}  // namespace foveal::importer::ops
