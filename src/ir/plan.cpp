#include "ir/plan.h"

namespace foveal::ir {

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
