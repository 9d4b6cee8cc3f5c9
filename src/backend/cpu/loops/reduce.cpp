// Reductions. Where a block's columns or rows follow a reduced axis, it is first folded along that. Each pass of the
// loop then brings one term per output, which vectors combine.
#include <cmath>

#include "backend/cpu/loops/loop_kernel.h"

namespace foveal::backend::cpu {
namespace {

using ir::Fn;
using ir::Reducer;

class Reduction : public LoopKernel {
 public:
  Reduction(const ir::Plan& plan, const Nest& nest, const Blocking& blocking, const Machine& machine)
      : LoopKernel(plan, nest, blocking, *machine.routines, true),
        folds_(blocking_.column_axis >= nest.rank),
        folds_down_(blocking_.row_axis >= nest.rank),
        has_terms_(nest.reduced_count() > 0),
        most_outputs_(round_up(blocking_.rows * (folds_ ? 1 : blocking_.columns), kMaxLanes)) {
    for (int axis = nest.axes() - 1; axis >= nest.rank; --axis) reduced_axes_.push_back(axis);
  }

 protected:
  /// Calls `take(terms)` with each block of the body.
  template <class T, class Take>
  void for_each_block_of_terms(Walker& walker, const Take& take) const {
    Interpreter& interpreter = walker.interpreter;
    for (bool more = has_terms_; more; more = advance(walker, reduced_axes_)) {
      interpreter.resize(covered(walker, blocking_.row_axis, blocking_.rows),
                         covered(walker, blocking_.column_axis, blocking_.columns));
      interpreter.run(Stage::term);
      take(interpreter.data<T>(code_.results[1]));
    }
  }

  std::string layout_name() const {
    return (folds_ ? "along rows, " : (folds_down_ ? "down columns, " : "across blocks, ")) + blocks_name();
  }

  bool folds_;
  bool folds_down_;
  bool has_terms_;
  int64_t most_outputs_;
  std::vector<int> reduced_axes_;
};

/// A sum, a maximum or a minimum of floats or int64_t.
template <class T>
class Combine final : public Reduction {
 public:
  Combine(const ir::Plan& plan, const Nest& nest, Reducer reducer, const Machine& machine)
      : Reduction(plan, nest, (kReal ? choose_deep_blocking : choose_blocking)(nest, machine.threads), machine),
        fn_(reducer == Reducer::sum && !kReal ? Fn::linear : combiner(reducer)),
        loop_(routines_.elementwise(fn_, nest.body->kind)),
        folded_(own_.reserve<T>(most_outputs_)),
        partial_(own_.reserve<T>(most_outputs_)) {
    ones_.fill(1);
    using Limits = std::numeric_limits<T>;
    if (reducer == Reducer::max) neutral_ = kReal ? -Limits::infinity() : Limits::min();
    if (reducer == Reducer::min) neutral_ = kReal ? Limits::infinity() : Limits::max();
  }

  std::string name() const override { return "reduce " + layout_name(); }

 private:
  static constexpr bool kReal = std::is_same_v<T, float>;
  /// Sums go through partial sums of this many terms, which keeps the rounding error of long ones small.
  static constexpr int64_t kPartialTerms = 128;

  void combine(T* into, const T* terms, int64_t count) const {
    const std::array<Argument, 3> arguments = {{{into}, {terms}, {ones_.data(), 0}}};
    loop_(into, arguments.data(), static_cast<size_t>(count));
  }

  const T* fold(const Walker& walker, const T* terms) const {
    T* folded = folded_.in(walker.own);
    const int64_t columns = walker.interpreter.columns();
    if constexpr (kReal) {
      (folds_down_ ? routines_.fold_columns : routines_.fold_rows)(fn_, terms, walker.interpreter.rows(), columns,
                                                                   folded);
    } else {
      for (int64_t row = 0; row < walker.interpreter.rows(); ++row, terms += columns) {
        uint64_t sum = 0;
        for (int64_t i = 0; i < columns; ++i) sum += static_cast<uint64_t>(terms[i]);
        const auto [least, most] = std::ranges::minmax(std::span(terms, terms + columns));
        folded[row] = fn_ == Fn::max ? most : (fn_ == Fn::min ? least : static_cast<T>(sum));
      }
    }
    return folded;
  }

  void run_block(Walker& walker) const override {
    const int64_t outputs = walker.interpreter.count(code_.accumulator);
    T* total = walker.interpreter.data<T>(code_.accumulator);
    T* partial = partial_.in(walker.own);
    std::fill_n(total, outputs, neutral_);
    int64_t taken = 0;
    for_each_block_of_terms<T>(walker, [&](const T* terms) {
      if (folds_ || folds_down_) terms = fold(walker, terms);
      if (taken % kPartialTerms == 0) {
        std::copy_n(terms, outputs, partial);
      } else {
        combine(partial, terms, outputs);
      }
      if (++taken % kPartialTerms == 0) combine(total, partial, outputs);
    });
    if (taken % kPartialTerms != 0) combine(total, partial, outputs);
    LoopKernel::run_block(walker);
  }

  Fn fn_;
  Elementwise loop_;
  Slot<T> folded_;
  Slot<T> partial_;
  T neutral_ = 0;
  std::array<int64_t, kMaxLanes> ones_{};  ///< an integer sum is a + b * 1
};

class ArgMax final : public Reduction {
 public:
  ArgMax(const ir::Plan& plan, const Nest& nest, const Machine& machine)
      : Reduction(plan, nest, choose_blocking(nest, machine.threads), machine),
        maxima_(own_.reserve<float>(most_outputs_)),
        steps_(own_.reserve<int32_t>(most_outputs_)),
        positions_(own_.reserve<int64_t>(most_outputs_)) {}

  std::string name() const override { return "arg_max " + layout_name(); }

 private:
  void run_block(Walker& walker) const override {
    const Interpreter& interpreter = walker.interpreter;
    const int64_t outputs = interpreter.count(code_.accumulator);
    auto* best = interpreter.data<float>(code_.accumulator);
    int32_t* steps = steps_.in(walker.own);
    std::fill_n(best, outputs, -INFINITY);
    std::fill_n(steps, outputs, 0);
    for_each_block_of_terms<float>(walker, [&](const float* terms) {
      const auto step = static_cast<int32_t>(walker.position[nest_.rank]);
      if (!folds_) return routines_.take_lead(terms, outputs, step, best, steps);
      float* maxima = maxima_.in(walker.own);
      const int64_t columns = interpreter.columns();
      routines_.fold_rows(Fn::max, terms, outputs, columns, maxima);
      for (int64_t row = 0; row < outputs; ++row) {
        if (!portable::beats(maxima[row], best[row])) continue;
        best[row] = maxima[row];
        steps[row] = step + static_cast<int32_t>(routines_.find(terms + row * columns, columns, maxima[row]));
      }
    });
    std::copy_n(steps, outputs, positions_.in(walker.own));
    interpreter.write(code_.stores[0], positions_.in(walker.own));
    LoopKernel::run_block(walker);
  }

  Slot<float> maxima_;
  Slot<int32_t> steps_;
  Slot<int64_t> positions_;
};

}  // namespace

std::unique_ptr<Kernel> make_reduce(const ir::Plan& plan, const ir::Op& op, const Machine& machine) {
  const Reducer reducer = std::get<ir::Reduce>(op.primitive).reducer;
  const Nest nest = make_nest(plan, op);
  if (reducer == Reducer::arg_max) return std::make_unique<ArgMax>(plan, nest, machine);
  if (nest.body->kind == ir::Kind::integer) return std::make_unique<Combine<int64_t>>(plan, nest, reducer, machine);
  if (reducer == Reducer::sum) {
    if (auto product = make_matrix_product(plan, nest, machine)) return product;
  }
  return std::make_unique<Combine<float>>(plan, nest, reducer, machine);
}

}  // namespace foveal::backend::cpu
