#include <algorithm>

#include "passes/passes.h"
#include "passes/precedence.h"
#include "passes/uses.h"

namespace foveal::passes {

using namespace ir;

void order_steps(Plan& plan) {
  Precedence precedence(plan.steps.size());
  ByValue<std::vector<int>> writers;  // a view or a Concat is ready when the steps behind it have ended
  size_t next = 0;
  for (size_t place = 0; place < plan.graph.ops.size(); ++place) {
    const Op& op = plan.graph.ops[place];
    std::vector<int> needed;
    for (const ValueId id : inputs_of(op)) needed.insert(needed.end(), writers[id].begin(), writers[id].end());
    std::ranges::sort(needed, std::greater{});
    needed.erase(std::unique(needed.begin(), needed.end()), needed.end());

    if (next < plan.steps.size() && static_cast<size_t>(plan.steps[next].op) == place) {
      const auto step = static_cast<int>(next);
      for (const int earlier : needed) {
        if (precedence.before(earlier, step)) continue;
        precedence.add(earlier, step);
        plan.steps[next].after.push_back(earlier);
      }
      needed = {step};
      ++next;
    }
    for (const ValueId id : op.outputs) writers[id] = needed;
  }
}

}  // namespace foveal::passes
