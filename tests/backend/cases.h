#pragma once

#include <string>
#include <vector>

#include "backend/accuracy.h"
#include "ir/builder.h"
#include "support/random.h"
#include "support/rows.h"

namespace foveal::test {

using ir::Expr;
using ir::Fn;
using ir::Index;
using ir::ValueId;

/// Independent cases in one graph, with their inputs: a GPU compiles the kernels of one plan in parallel.
class Cases {
 public:
  struct Expectation {
    int origin = 0;  ///< the case that the output belongs to
    Accuracy accuracy;
  };

  explicit Cases(uint64_t seed) : random(seed) {}
  Cases(const Cases&) = delete;
  Cases& operator=(const Cases&) = delete;

  /// Starts a case. A failure prints its description and the kernels that ran it.
  void begin(std::string description) { build.begin_node({std::move(description), "Case"}); }
  /// Adds to the description of the current case.
  void note(const std::string& text) { graph.origins.back().name += "; " + text; }

  ValueId input(Tensor data) {
    inputs.push_back(data);
    return build.input(fmt::format("input{}", inputs.size()), data.dtype(), data.shape());
  }
  /// Uniform values with a deviation of 1.
  ValueId input(Shape shape) { return input(random.reals(std::move(shape), -1.732F, 1.732F)); }

  void expect(ValueId id, Accuracy accuracy) {
    expectations.push_back({static_cast<int>(graph.origins.size()) - 1, accuracy});
    build.output(fmt::format("output{}", expectations.size()), id);
  }

  /// NaN in an output is an error, so this output has a number that no case computes in its place.
  void expect_with_nans(ValueId id, Accuracy accuracy) {
    const auto marked = [](const Expr& x) { return select(ir::apply(Fn::equal, {x, x}), x, ir::real(-12345)); };
    expect(is_real(build.dtype(id)) ? each(id, marked) : id, accuracy);
  }

  /// `function` of each element, in a tensor of the same type.
  ValueId each(ValueId id, const std::function<Expr(const Expr&)>& function) { return mapped(build, id, function); }
  /// `fn` of two real tensors, with broadcasting.
  ValueId combine(Fn fn, ValueId a, ValueId b) { return combined(build, fn, a, b); }

  Random random;
  ir::Graph graph;
  ir::Builder build{graph};
  std::vector<Tensor> inputs;
  std::vector<Expectation> expectations;  ///< by output
};

}  // namespace foveal::test
