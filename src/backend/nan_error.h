#pragma once

#include <utility>

#include "base/error.h"
#include "ir/plan.h"

namespace foveal::backend {

/// Throws the error for NaN in the buffer that `value` lies in, with the names of that output and the nodes that fill
/// it.
[[noreturn]] inline void report_nan(const ir::Plan& plan, ir::ValueId value) {
  const ir::Buffer& buffer = plan.buffer(value);
  std::string where;
  if (buffer.space == ir::Space::output) {
    where = fmt::format(" in the output '{}'", plan.graph.outputs[static_cast<size_t>(buffer.source)].name);
  }
  const char* joint = ", from";
  for (const ir::Step& step : plan.steps) {
    if (plan.op(step).origins.empty() || &plan.buffer(plan.op(step).output()) != &buffer) continue;
    for (const ir::Op& op : plan.ops_of(step))
      where += fmt::format("{} {}", std::exchange(joint, " or"), ir::describe(plan.graph, op));
  }
  fail(ErrorKind::numeric, "the model produced NaN{}. Check its weights and the input", where);
}

}  // namespace foveal::backend
