#pragma once

#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "import/onnx/model.h"
#include "ir/budget.h"
#include "ir/builder.h"

namespace foveal::importer::ops {

using ir::Expr;
using ir::Fn;
using ir::Index;
using ir::ValueId;
using Integers = std::vector<int64_t>;
using NameSet = std::unordered_set<std::string_view>;

/// No extent, stride or padding is larger, so that the product of two cannot overflow.
constexpr int64_t kMaxExtent = INT32_MAX;

/// An optional input that is left out. The ids below it stand for sequences.
constexpr ValueId kAbsent = -1;
constexpr bool is_sequence(ValueId value) { return value < kAbsent; }
using Sequence = std::vector<ValueId>;

/// What all the nodes of a model share while they are lowered.
struct Shared {
  ir::Builder& builder;
  int64_t opset = 0;
  std::vector<Sequence> sequences;
  /// For a tensor of integers that was computed in reals, those reals: see quantised.h.
  std::unordered_map<ValueId, ValueId> real_twins;
  /// A constant matrix as a convolution's weights, by its value, whether it is transposed, and its scale's bits. The
  /// steps of a recurrent layer or a loop share them.
  std::map<std::tuple<ValueId, bool, uint32_t>, Tensor> filters;
};

/// The names of a graph, or of a subgraph inside `outer`.
struct Scope {
  Shared& shared;
  const Scope* outer = nullptr;
  NameSet read;  ///< the tensors that a node or an output reads
  std::unordered_map<std::string_view, ValueId> values;

  ValueId at(std::string_view name) const;
};

/// Refuses the node. The message is prefixed with the file, and the node's type and name.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  fail(ErrorKind::model, format, std::forward<Args>(args)...);
}

/// One node of the model, as an operator's function sees it. It checks all that it hands out, and it notes what was
/// asked for: a node with an input or attribute that nobody looked at is refused, so partial support is never wrong.
class Node {
 public:
  Node(const onnx::Node& source, Scope& scope);

  const Scope& scope() const { return scope_; }
  ir::Builder& builder() const { return scope_.shared.builder; }
  int64_t opset() const { return source_.opset != 0 ? source_.opset : scope_.shared.opset; }

  size_t input_count() const { return inputs_.size(); }
  bool has_input(size_t i) const { return i < input_count() && inputs_[i].value != kAbsent; }
  ValueId input(size_t i);
  ValueId tensor_or_sequence(size_t i);
  Sequence sequence(size_t i);
  ValueId add_sequence(Sequence sequence) const;
  /// Gives the node other inputs, so that another operator's function can do its work. All the old ones must be read.
  void rebind(const std::vector<ValueId>& inputs);
  ValueId real_input(size_t i);
  ValueId integer_input(size_t i);
  Shape shape(size_t i) { return builder().shape(input(i)); }
  DType dtype(size_t i) { return builder().dtype(input(i)); }
  bool is_constant(size_t i) { return builder().constant_of(input(i)).has_value(); }
  /// These refuse an input that is known only at run time.
  Tensor constant(size_t i);
  Integers constant_integers(size_t i);
  int64_t constant_integer(size_t i);

  /// T is one of the types of onnx::Attribute::Value.
  template <class T>
  std::optional<T> attribute(std::string_view name) {
    const onnx::Attribute::Value* value = find(name);
    if (value == nullptr) return std::nullopt;
    if (const T* typed = std::get_if<T>(value)) return *typed;
    refuse("the attribute '{}' has the wrong type", name);
  }
  template <class T>
  T required(std::string_view name) {
    if (auto value = attribute<T>(name)) return *std::move(value);
    refuse("the attribute '{}' is missing", name);
  }
  int64_t integer(std::string_view name, int64_t absent) { return attribute<int64_t>(name).value_or(absent); }
  bool flag(std::string_view name, bool absent = false) { return integer(name, absent ? 1 : 0) != 0; }
  float real(std::string_view name, float absent) { return attribute<float>(name).value_or(absent); }
  std::string text(std::string_view name, const char* absent) { return attribute<std::string>(name).value_or(absent); }
  /// A list that is an attribute in older opsets and input `i` in newer ones.
  std::optional<Integers> list(std::string_view name, size_t i);
  /// For what cannot change the result of inference.
  void ignore(std::string_view name) { find(name); }
  void ignore_input(size_t i);

  size_t output_count() const { return source_.outputs.size(); }
  bool output_is_read(size_t i) const { return i < output_count() && scope_.read.contains(source_.outputs[i]); }
  void set_output(size_t i, ValueId value);

  /// As Builder::map, for any shape and body that a file can ask for: integers wrap into `dtype`, an empty result is
  /// a constant, and one that is too large is refused.
  ValueId map(DType dtype, const Shape& shape, const ir::Builder::Body& body) const;
  /// The same for Builder::reduce.
  ValueId reduce(ir::Reducer reducer, DType dtype, const Shape& shape, const Shape& extents,
                 const ir::Builder::ReduceBody& body, const ir::Builder::Epilogue& epilogue = {}) const;
  Expr load(ValueId value, const Index& at) const { return builder().load(value, at); }
  Expr broadcast(ValueId value, const Index& at) const { return builder().broadcast(value, at); }

  void check_all_was_understood() const;

 private:
  struct Input {
    std::string name;
    ValueId value = kAbsent;
    bool seen = false;
  };

  const onnx::Attribute::Value* find(std::string_view name);
  void check_inputs_were_read() const;

  const onnx::Node& source_;
  Scope& scope_;
  std::vector<Input> inputs_;
  std::vector<bool> attributes_seen_;
};

/// Charges the budget for a list or a table of so many entries that an operator is about to work out on the host.
inline void spend_on_table(int64_t entries, double bytes_each, double work_each) {
  ir::Budget::spend({static_cast<double>(entries) * bytes_each, static_cast<double>(entries) * work_each});
}

/// Refuses a shape with too many axes or elements.
const Shape& checked_size(const Shape& shape);

}  // namespace foveal::importer::ops
