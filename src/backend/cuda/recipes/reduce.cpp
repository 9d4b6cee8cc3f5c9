#include <bit>

#include "backend/cuda/recipes/recipes.h"
#include "backend/cuda/recipes/shortlist.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

constexpr int kReduceThreads = 256;
constexpr int kWideResults = 4;
constexpr int kLaneAxis = 2;

struct ReduceConfig {
  int lanes;
  int lanes_are_inner;
  int width;

  /// Eight results side by side fill a sector.
  int threads() const { return std::max(kReduceThreads, lanes_are_inner != 0 ? lanes : lanes * 8); }
};

/// The body in the kernel's loop variables: the number of a vector of results in memory order, the term's number, and
/// the place in the vector.
struct Loops {
  Loops(const Plan& plan, const Op& op, int results_per_vector)
      : width(results_per_vector),
        vectors(element_count(plan.graph[op.output()].shape) / width),
        terms(element_count(op.as<Reduce>()->extents)),
        at(memory_order(plan, op.output(), index(0, vectors) * width + index(kLaneAxis, width))) {
    Index all = at;
    for (const Expr& position : unflatten(index(1, terms), op.as<Reduce>()->extents)) all.push_back(position);
    body = substitute(op.as<Reduce>()->body, all);
  }

  BodySpec spec(ValueId output, Expr value) const { return {output, at, std::move(value), width, kLaneAxis}; }

  int width;
  int64_t vectors;
  int64_t terms;
  Index at;
  Expr body;
};

bool can_widen(const Plan& plan, const Op& op, const Loops& narrow) {
  constexpr size_t kMostNodes = 128;
  if (narrow.vectors % kWideResults != 0 || narrow.body->kind != Kind::real ||
      post_order(narrow.body).size() > kMostNodes) {
    return false;
  }
  const Loops wide(plan, op, kWideResults);
  return fetches_vectors(plan, wide.spec(-1, wide.body));
}

std::vector<Choice> reduce_candidates(const Plan& plan, const Op& op, const Machine& machine) {
  const Loops loops(plan, op, 1);
  const bool inner =
      loops.vectors < 8 || coalesced_loads(plan, loops.body, 1, 2) > coalesced_loads(plan, loops.body, 0, 2);
  const int64_t threads = machine.multiprocessors * int64_t{1024};
  // With one element to a load, too few bytes are in flight to keep the memory busy.
  const bool is_large = loops.vectors * loops.terms >= 16 * threads && loops.vectors >= 16 * machine.multiprocessors;
  Shortlist<ReduceConfig> shortlist;
  for (const int width : {1, kWideResults}) {
    if (width > 1 && (inner || !can_widen(plan, op, loops))) continue;
    // Enough lanes to fill the GPU, and to read whole sectors where they are inner, but a few terms for each.
    const int64_t wanted = std::max<int64_t>(threads * width / loops.vectors, inner ? 16 : 1);
    const int64_t most = inner ? kReduceThreads : 128;
    const int64_t ideal = std::clamp<int64_t>(wanted, 1, std::clamp<int64_t>(loops.terms / 4, 1, most));
    for (int lanes = 1; lanes <= most; lanes *= 2) {
      shortlist.add({lanes, inner ? 1 : 0, width}, mismatch(lanes, ideal) * ((width > 1) == is_large ? 1 : 1.5));
    }
  }
  return std::move(shortlist).best(6);
}

Kernel build(const Plan& plan, const Op& op, const ReduceConfig& config, const Machine& machine) {
  const Reduce& reduce = *op.as<Reduce>();
  const Loops loops(plan, op, config.width);
  const std::string_view reducer = name_of(reduce.reducer);
  const auto nodes = static_cast<int64_t>(post_order(loops.body).size());

  Source source(plan, op);
  source.set_index_type(std::max(loops.vectors, loops.terms));
  source.declare(fmt::format("static constexpr Reducer kReducer = Reducer::{};", reducer));
  source.set("kVectors", loops.vectors);
  source.set("kTerms", loops.terms);
  source.set("kLanes", config.lanes);
  source.set("kOutputs", config.threads() / config.lanes);
  source.set_flag("kLanesAreInner", config.lanes_are_inner != 0);
  source.set("kUnroll", std::clamp<int64_t>(256 / nodes, 1, config.width > 1 ? 8 : 16));
  if (reduce.reducer == Reducer::arg_max) {
    source.add_body("Body", loops.spec(op.output(), accumulator(Kind::integer)));
    source.add_body("MaximumBody", loops.spec(op.outputs[1], accumulator()));
    source.add_vector_term("Term", loops.spec(-1, loops.body), "using Maximum = MaximumBody;");
  } else {
    source.add_body("Body", loops.spec(op.output(), substitute(reduce.epilogue, loops.at)));
    source.add_vector_term("Term", loops.spec(-1, loops.body), "");
  }
  Kernel kernel = source.finish(
      {"reduce.cuh", "reduce<P, Term, Body>", config.threads(), "", is_sparse(loops.vectors * config.lanes, machine)});
  kernel.name =
      fmt::format("{} by {} lanes{}", reducer, config.lanes, config.width > 1 ? fmt::format(" x{}", config.width) : "");
  kernel.blocks = ceil_div(loops.vectors, config.threads() / config.lanes);
  return kernel;
}

}  // namespace

Recipe reduce_recipe(const Plan& plan, const Op& op, const Machine& machine) {
  return {[&plan, &op, machine] { return reduce_candidates(plan, op, machine); },
          [&plan, &op, machine](const Choice& choice) { return build(plan, op, choice.as<ReduceConfig>(), machine); }};
}

}  // namespace foveal::backend::cuda
