// A device that gives each result to one block of threads would stand nearly idle over a global pool or an instance
// normalisation. Two steps are deterministic, which atomic sums would not be.
#include <algorithm>

#include "passes/passes.h"
#include "passes/uses.h"

namespace foveal::passes {
namespace {

using namespace ir;

/// Fewer terms take less time than a second step.
constexpr int64_t kLeastSplitTerms = 2048;
constexpr int64_t kLeastPartTerms = 128;
constexpr int64_t kMostParts = 2048;

/// Near `wanted`, and a divisor of `terms` if there is one near it, so that no term needs a guard.
int64_t part_count(int64_t terms, int64_t wanted) {
  for (int64_t parts = wanted; parts > wanted / 2; --parts) {
    if (terms % parts == 0) return parts;
  }
  return wanted;
}

/// The first step, whose output has an axis for the parts before the others.
Reduce reduce_parts(const Reduce& whole, const Shape& shape, int64_t parts) {
  const int64_t terms = element_count(whole.extents);
  const int64_t length = ceil_div(terms, parts);
  const Expr flat = index(0, parts) * length + index(static_cast<int>(shape.size()) + 1, length);
  // Past the end the last term repeats, which only a sum minds.
  Index at = indices(shape, 1);
  for (const Expr& position : unflatten(min(flat, integer(terms - 1)), whole.extents)) at.push_back(position);
  const Expr term = substitute(whole.body, at);
  const bool is_guarded = whole.reducer == Reducer::sum && terms % parts != 0;
  return {whole.reducer, {length}, is_guarded ? select(less(flat, integer(terms)), term, real(0)) : term};
}

}  // namespace

bool split_reductions(Graph& graph, const Target& target) {
  std::multimap<size_t, Op> inserted;
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    Op& op = graph.ops[place];
    auto* reduce = op.as<Reduce>();
    if (reduce == nullptr) continue;
    const Shape shape = graph[op.output()].shape;
    const int64_t results = element_count(shape);
    const int64_t terms = element_count(reduce->extents);
    if (terms >= kLeastSplitTerms && results > 0 && results < target.split_below &&
        reduce->reducer != Reducer::arg_max && reduce->body->kind == Kind::real) {
      const int64_t wanted = std::min({8 * target.split_below / results, terms / kLeastPartTerms, kMostParts});
      const int64_t parts = part_count(terms, wanted);
      Shape stacked = shape;
      stacked.insert(stacked.begin(), parts);
      const ValueId partial = graph.add_value(DType::f32, stacked);
      inserted.emplace(place, Op{reduce_parts(*reduce, shape, parts), {partial}, op.origins});
      Index at = indices(shape);
      at.insert(at.begin(), index(static_cast<int>(shape.size()), parts));
      reduce->extents = {parts};
      reduce->body = graph.load(partial, at);
    }
  }
  return insert_ops(graph, std::move(inserted));
}

}  // namespace foveal::passes
