#pragma once

#include <map>
#include <vector>

#include "ir/graph.h"

namespace foveal::passes {

/// An entry for each value of a graph. It grows when values are added.
template <class T>
class ByValue {
 public:
  explicit ByValue(T initial = {}) : initial_(std::move(initial)) {}

  T& operator[](ir::ValueId id) {
    if (static_cast<size_t>(id) >= entries_.size()) entries_.resize(static_cast<size_t>(id) + 1, {initial_});
    return entries_[static_cast<size_t>(id)].value;
  }
  const T& operator[](ir::ValueId id) const {
    return static_cast<size_t>(id) < entries_.size() ? entries_[static_cast<size_t>(id)].value : initial_;
  }

 private:
  struct Entry {  // keeps std::vector<bool> away
    T value;
  };
  T initial_;
  std::vector<Entry> entries_;
};

/// The op at `place` reads or writes `value`.
struct Access {
  ir::ValueId value = -1;
  size_t place = 0;
};

/// The ops that read each value, ascending. They lie in one array, since most passes need them anew.
class Readers {
 public:
  Readers() = default;
  /// `reads` are distinct, and their places descend.
  Readers(size_t values, std::span<const Access> reads);
  /// Empty for a value that was added later.
  std::span<const size_t> operator[](ir::ValueId id) const;

 private:
  std::vector<size_t> starts_;
  std::vector<size_t> places_;
};

/// Who writes and who reads each value, as places in Graph::ops, at the time that this was made.
struct Uses {
  static constexpr size_t kNone = SIZE_MAX;

  bool read_only_by(ir::ValueId id, size_t op) const;
  /// The primitive that writes `id`, if it is a T.
  template <class T>
  const T* written_by(const ir::Graph& graph, ir::ValueId id) const {
    return writer[id] == kNone ? nullptr : graph.ops[writer[id]].as<T>();
  }

  Readers readers;
  ByValue<size_t> writer{kNone};
  ByValue<bool> is_output{};
};

/// Gathers Uses from the last op to the first, so that `prune` finds them in its own sweep.
class UseFinder {
 public:
  explicit UseFinder(const ir::Graph& graph);

  /// By an output of the graph, or by an op that has been added.
  bool is_needed(ir::ValueId id) const { return first_reader_[static_cast<size_t>(id)] != Uses::kNone; }
  void add_in_front(const ir::Op& op);
  /// For a graph of just the ops that have been added.
  Uses finish() &&;

 private:
  const ir::Graph& graph_;
  size_t count_ = 0;  ///< of ops. Until `finish`, the last op has the place 1, and the graph's outputs are read at 0
  std::vector<size_t> first_reader_;
  std::vector<Access> reads_;
  std::vector<Access> writes_;
};

Uses find_uses(const ir::Graph& graph);

inline ir::ValueId source_of(const ir::Expr& load) { return static_cast<ir::ValueId>(load->integer); }
/// The load of a Map that computes nothing and only moves elements, or null.
ir::Expr moved_by(const ir::Op& op);
/// The op's Conv if it only mixes the channels of each pixel, or null.
const ir::Conv* as_pointwise(const ir::Op& op);
/// An op that writes `to` with the elements of `from`, in row-major order.
ir::Op copy_op(const ir::Graph& graph, ir::ValueId from, ir::ValueId to, std::vector<int> origins);
/// `body` at the position `at`, with constants at constant indices as literals.
ir::Expr instantiate(const ir::Graph& graph, const ir::Expr& body, std::span<const ir::Expr> at);
/// Whether the epilogue depends on nothing but its accumulator.
bool is_activation(const ir::Expr& epilogue);
ir::Expr with_accumulator(const ir::Expr& epilogue, const ir::Expr& value);
/// Puts each op before the one at its place, and those of one place in their order. Returns whether there were any.
bool insert_ops(ir::Graph& graph, std::multimap<size_t, ir::Op> inserted);
/// Credits `op` with the work of `other` as well.
void merge_origins(ir::Op& op, const ir::Op& other);

}  // namespace foveal::passes
