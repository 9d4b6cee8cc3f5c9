#pragma once

#include <memory>
#include <vector>

#include "backend/backend.h"
#include "runtime/spares.h"

namespace foveal::runtime {

/// A model's program for one set of input shapes, and the warm executors that no context is using.
class Compiled {
 public:
  /// Optimises and compiles the graph, and warms a first executor. Weights that equal the sibling's are not kept twice.
  Compiled(const backend::Backend& backend, ir::Graph graph, const Compiled* sibling = nullptr);

  const std::vector<TensorInfo>& inputs() const { return inputs_; }
  const std::vector<TensorInfo>& outputs() const { return outputs_; }
  const backend::Program& program() const { return *program_; }

  /// An executor that has already run a call.
  std::unique_ptr<backend::Executor> take_executor();
  /// It must have no call in flight.
  void give_back(std::unique_ptr<backend::Executor> executor) { executors_.add(std::move(executor)); }

 private:
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  std::unique_ptr<backend::Program> program_;
  Spares<backend::Executor> executors_;
};

/// Runs a call whose results nobody reads. Blank input may well divide by zero, so a numeric error is none.
void warm_up(const std::function<void()>& call);

}  // namespace foveal::runtime
