#pragma once

#include "backend/backend.h"

namespace foveal::test {

/// Bytes in a backend's memory between two guard bands, which show a kernel that strays.
class Guarded {
 public:
  /// The bands read as NaN, so a stray read spoils a result even through a zero weight.
  /// `shift` moves the data that many bytes off its alignment.
  static Guarded holding(const backend::Backend& backend, std::span<const std::byte> data, Memory memory,
                         size_t shift = 0);
  /// Filled with a pattern that is a huge negative number in every signed type, so an unwritten element shows.
  static Guarded poisoned(const backend::Backend& backend, size_t bytes, Memory memory, size_t shift = 0);

  std::byte* data() const { return static_cast<std::byte*>(block_.get()) + start_; }
  /// Copies the data out, and returns whether both bands are as they were.
  [[nodiscard]] bool read(std::byte* to) const;
  /// Whether the data and the bands are all as they were.
  bool untouched() const { return contents() == initial_; }

 private:
  Guarded(const backend::Backend& backend, std::vector<std::byte> initial, size_t start, Memory memory);
  std::vector<std::byte> contents() const;

  const backend::Backend* backend_;
  std::vector<std::byte> initial_;
  size_t start_;
  std::shared_ptr<void> block_;
};

/// The guarded inputs and poisoned outputs of one call.
class Bindings {
 public:
  struct Placement {
    Memory inputs = Memory::host;
    Memory outputs = inputs;
    size_t shift = 0;  ///< in elements
  };

  Bindings(const backend::Backend& backend, const ir::Graph& graph, const std::vector<Tensor>& inputs,
           Placement placement);

  backend::Call call(const ir::CallData& data = {}) const { return {input_views_, output_views_, data}; }
  /// Throws where the call wrote outside its outputs.
  std::vector<Tensor> outputs() const;

 private:
  std::vector<Guarded> inputs_;
  std::vector<Guarded> outputs_;
  std::vector<TensorView> input_views_;
  std::vector<TensorView> output_views_;
};

}  // namespace foveal::test
