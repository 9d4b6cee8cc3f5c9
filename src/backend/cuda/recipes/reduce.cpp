#include <bit>

#include "backend/cuda/recipes/recipes.h"
#include "backend/cuda/recipes/shortlist.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

constexpr int kReduceThreads = 256;

struct ReduceConfig {
  int lanes;
  int lanes_are_inner;

  /// Eight results side by side fill a sector.
  int threads() const { return std::max(kReduceThreads, lanes_are_inner != 0 ? lanes : lanes * 8); }
};

/// The body in the kernel's loop variables: the result's number in memory order, and the term's.
struct Loops {
  Loops(const Plan& plan, const Op& op)
      : results(element_count(plan.graph[op.output()].shape)),
        terms(element_count(op.as<Reduce>()->extents)),
        at(memory_order(plan, op.output(), index(0, results))) {
    Index all = at;
    for (const Expr& position : unflatten(index(1, terms), op.as<Reduce>()->extents)) all.push_back(position);
    body = substitute(op.as<Reduce>()->body, all);
  }

  int64_t results;
  int64_t terms;
  Index at;
  Expr body;
};

std::vector<Choice> reduce_candidates(const Plan& plan, const Op& op, const Machine& machine) {
  const Loops loops(plan, op);
  const bool inner =
      loops.results < 8 || coalesced_loads(plan, loops.body, 1, 2) > coalesced_loads(plan, loops.body, 0, 2);
  // Enough lanes to fill the GPU, and to read whole sectors where they are inner, but a few terms for each.
  const int64_t wanted = std::max<int64_t>(machine.multiprocessors * int64_t{1024} / loops.results, inner ? 16 : 1);
  const int64_t ideal = std::clamp<int64_t>(wanted, 1, std::max<int64_t>(loops.terms / 4, 1));
  Shortlist<ReduceConfig> shortlist;
  for (int lanes = 1; lanes <= (inner ? kReduceThreads : 128); lanes *= 2) {
    shortlist.add({lanes, inner ? 1 : 0}, mismatch(lanes, ideal));
  }
  return std::move(shortlist).best(4);
}

Kernel build(const Plan& plan, const Op& op, const ReduceConfig& config) {
  const Reduce& reduce = *op.as<Reduce>();
  const Loops loops(plan, op);
  const std::string_view reducer = name_of(reduce.reducer);
  const auto nodes = static_cast<int64_t>(post_order(loops.body).size());

  Source source(plan, op);
  source.set_index_type(std::max(loops.results, loops.terms));
  source.declare(fmt::format("static constexpr Reducer kReducer = Reducer::{};", reducer));
  source.set("kResults", loops.results);
  source.set("kTerms", loops.terms);
  source.set("kLanes", config.lanes);
  source.set("kOutputs", config.threads() / config.lanes);
  source.set_flag("kLanesAreInner", config.lanes_are_inner != 0);
  source.set("kUnroll", std::clamp<int64_t>(256 / nodes, 1, 16));
  if (reduce.reducer == Reducer::arg_max) {
    source.add_body("Body", {op.output(), loops.at, accumulator(Kind::integer)});
    source.add_body("MaximumBody", {op.outputs[1], loops.at, accumulator()});
    source.add_term("Term", loops.body, "using Maximum = MaximumBody;");
  } else {
    source.add_body("Body", {op.output(), loops.at, substitute(reduce.epilogue, loops.at)});
    source.add_term("Term", loops.body, "");
  }
  Kernel kernel = source.finish({"reduce.cuh", "reduce<P, Term, Body>", config.threads()});
  kernel.name = fmt::format("{} by {} lanes", reducer, config.lanes);
  kernel.blocks = ceil_div(loops.results, config.threads() / config.lanes);
  return kernel;
}

}  // namespace

Recipe reduce_recipe(const Plan& plan, const Op& op, const Machine& machine) {
  return {[&plan, &op, machine] { return reduce_candidates(plan, op, machine); },
          [&plan, &op](const Choice& choice) { return build(plan, op, choice.as<ReduceConfig>()); }};
}

}  // namespace foveal::backend::cuda
