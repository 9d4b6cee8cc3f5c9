#include "ir/plan.h"

#include <algorithm>

namespace foveal::ir {

const Op* Plan::feeder(const Op& op) const {
  const auto* conv = op.as<Conv>();
  const int place = conv != nullptr ? placement(conv->input).feeder : -1;
  return place < 0 ? nullptr : &graph.ops[static_cast<size_t>(place)];
}

OpList Plan::ops_of(const Step& step) const {
  if (const Op* first = feeder(op(step))) return {*first, op(step)};
  return {op(step)};
}

OpList Plan::working_ops() const {
  OpList ops;
  for (const Step& step : steps) std::ranges::copy(ops_of(step), std::back_inserter(ops));
  return ops;
}

std::vector<int> Plan::origins_of(const Step& step) const {
  const Op* first = feeder(op(step));
  if (first == nullptr) return op(step).origins;
  std::vector<int> origins;
  std::ranges::set_union(first->origins, op(step).origins, std::back_inserter(origins));
  return origins;
}

std::vector<ValueId> Plan::tensors_of(const Op& op) const {
  std::vector<ValueId> values = inputs_of(op);
  if (const Op* first = feeder(op)) {
    const ValueId input = first->as<Conv>()->input;
    std::erase(values, input);
    std::ranges::replace(values, first->output(), input);
  }
  values.insert(values.end(), op.outputs.begin(), op.outputs.end());
  return values;
}

Expr Plan::address(const Expr& load) const {
  return dot(load->args, placement(static_cast<ValueId>(load->integer)).strides);
}

int64_t Plan::reach(ValueId id) const {
  const Shape& shape = graph[id].shape;
  if (element_count(shape) == 0) return 0;
  int64_t last = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * placement(id).strides[axis];
  return last + 1;
}

}  // namespace foveal::ir
