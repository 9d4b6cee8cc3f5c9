#include "passes/lifetimes.h"

#include <algorithm>

namespace foveal::passes {

using namespace ir;

Lifetimes::Lifetimes(const Plan& plan, const Target& target)
    : precedence_(plan.steps.size()), users_(plan.buffers.size()), spans_(plan.buffers.size()) {
  for (int step = 0; static_cast<size_t>(step) < plan.steps.size(); ++step) {
    const Step& own = plan.steps[static_cast<size_t>(step)];
    for (const int earlier : own.after) precedence_.add(earlier, step);
    if (!target.parallel_steps && step > 0) precedence_.add(step - 1, step);
    for (const ValueId id : plan.tensors_of(plan.op(own))) {
      const auto buffer = static_cast<size_t>(plan.placement(id).buffer);
      users_[buffer].push_back(step);
      spans_[buffer] = {std::min(spans_[buffer].first, precedence_.first_beside(step)), step};
    }
  }
  for (size_t buffer = 0; buffer < plan.buffers.size(); ++buffer) {
    if (plan.buffers[buffer].space == Space::arena) by_last_.push_back(buffer);
  }
  std::ranges::sort(by_last_, {}, [&](size_t buffer) { return spans_[buffer].last; });
  earliest_.resize(4 * by_last_.size());
  if (!by_last_.empty()) build(1, 0, by_last_.size());
}

std::vector<size_t> Lifetimes::overlapping(size_t buffer) const {
  std::vector<size_t> found;
  search(1, 0, by_last_.size(), spans_[buffer], found);
  Budget::spend({.work = 4 * static_cast<double>(found.size())});
  std::erase_if(
      found, [&](size_t other) { return other == buffer || ends_before(buffer, other) || ends_before(other, buffer); });
  return found;
}

bool Lifetimes::ends_before(size_t a, size_t b) const {
  // The last user is the likeliest to be too late.
  return std::all_of(users_[a].rbegin(), users_[a].rend(), [&](int earlier) {
    return std::ranges::all_of(users_[b], [&](int later) { return precedence_.before(earlier, later); });
  });
}

int Lifetimes::build(size_t node, size_t begin, size_t end) {
  if (end - begin == 1) return earliest_[node] = spans_[by_last_[begin]].first;
  const size_t middle = (begin + end) / 2;
  return earliest_[node] = std::min(build(2 * node, begin, middle), build(2 * node + 1, middle, end));
}

void Lifetimes::search(size_t node, size_t begin, size_t end, const Span& span, std::vector<size_t>& found) const {
  if (earliest_[node] > span.last || spans_[by_last_[end - 1]].last < span.first) return;
  if (end - begin == 1) return found.push_back(by_last_[begin]);
  const size_t middle = (begin + end) / 2;
  search(2 * node, begin, middle, span, found);
  search(2 * node + 1, middle, end, span, found);
}

}  // namespace foveal::passes
