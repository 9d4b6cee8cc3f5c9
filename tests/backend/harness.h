#pragma once

#include <gtest/gtest.h>

#include "backend/cases.h"
#include "backend/devices.h"
#include "backend/guarded.h"

namespace foveal::test {

/// Gives `check` the cases that `make` draws and the evaluator's results, for $FOVEAL_TEST_ROUNDS seeds from
/// $FOVEAL_TEST_SEED on.
void for_each_draw(void (*make)(Cases&), const std::function<void(const Cases&, const std::vector<Tensor>&)>& check);

/// Cases compiled for a backend. Their results are held to the evaluator's on the graph before any pass.
class Compiled {
 public:
  /// Both must outlive this.
  Compiled(const backend::Backend& backend, const Cases& cases) : Compiled(backend, cases, backend.target()) {}
  Compiled(const backend::Backend& backend, const Cases& cases, const ir::Target& target);

  const backend::Program& program() const { return *program_; }
  backend::Executor& executor() { return *executor_; }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const ir::CallData& data = {},
                          Bindings::Placement placement = {});
  /// Adds a failure for each output that differs.
  void compare(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) const;
  /// Runs, evaluates and compares.
  void check(const std::vector<Tensor>& inputs, const ir::CallData& data = {}, Bindings::Placement placement = {});
  /// The message of the numeric error that a call ends in, if it does.
  std::optional<std::string> numeric_error(const std::vector<Tensor>& inputs, const ir::CallData& data = {});

 private:
  std::string kernels_of(int origin) const;

  const backend::Backend& backend_;
  const Cases& cases_;
  std::unique_ptr<backend::Program> program_;
  std::unique_ptr<backend::Executor> executor_;
};

/// Tests that run on each of `devices()`. Names that start with `Heavy` are too slow for compute-sanitizer.
class Backend : public ::testing::TestWithParam<Device> {
 protected:
  void SetUp() override;

  /// The kinds of memory that this device's calls accept.
  static std::vector<Memory> memories();
  /// Runs each draw of the cases on this device.
  void check(void (*make)(Cases&)) const;
  /// The same with each of a GPU's candidates after its favourite, of which there are at most `count` with that.
  void check_rivals(void (*make)(Cases&), int count) const;

  std::unique_ptr<backend::Backend> backend_;

 private:
  void check_twice(const Cases& cases, const std::vector<Tensor>& expected) const;
};

/// Tests that run on each of `convolution_devices()`.
class Convolution : public Backend {};

}  // namespace foveal::test
