// The plainest backend: the naive evaluator, reading and writing where the plan says.
#include <algorithm>
#include <cmath>
#include <map>

#include "ir/evaluate.h"
#include "passes/net.h"
#include "support/compare.h"

namespace foveal::test {
namespace {

using namespace ir;

class Memory {
 public:
  explicit Memory(const Plan& plan) : plan_(plan) {
    int64_t end = plan.arena_bytes;
    for (const Buffer& buffer : plan.buffers) {
      starts_.push_back(buffer.space == Space::arena ? buffer.arena_offset : std::exchange(end, end + buffer.bytes));
    }
    bytes_.assign(static_cast<size_t>(end), std::byte{0xff});  // NaN in every real type
    for (const Buffer& buffer : plan.buffers) {
      if (buffer.space == Space::constant) write(buffer.source, plan.graph[buffer.source].constant.value_or(Tensor()));
    }
  }

  void write(ValueId id, const Tensor& tensor) {
    const size_t size = size_of(tensor.dtype());
    for (int64_t i = 0; i < tensor.size(); ++i) {
      std::memcpy(element(id, i), tensor.data() + static_cast<size_t>(i) * size, size);
    }
  }

  Tensor read(ValueId id) {
    Tensor tensor(plan_.graph[id].dtype, plan_.graph[id].shape);
    const size_t size = size_of(tensor.dtype());
    for (int64_t i = 0; i < tensor.size(); ++i) {
      std::memcpy(tensor.data() + static_cast<size_t>(i) * size, element(id, i), size);
    }
    return tensor;
  }

 private:
  std::byte* element(ValueId id, int64_t flat) {
    const Value& value = plan_.graph[id];
    const Placement& placement = plan_.placement(id);
    int64_t offset = placement.offset;
    for (size_t axis = value.shape.size(); axis-- > 0; flat /= value.shape[axis]) {
      offset += flat % value.shape[axis] * placement.strides[axis];
    }
    const auto start = static_cast<size_t>(starts_.at(static_cast<size_t>(placement.buffer)));
    return &bytes_.at(start + static_cast<size_t>(offset) * size_of(value.dtype));
  }

  const Plan& plan_;
  std::vector<int64_t> starts_;
  std::vector<std::byte> bytes_;
};

/// Of the steps that may run, takes the last: the order that is least like the plan's own.
size_t next_step(const Plan& plan, const std::vector<bool>& done, bool parallel) {
  if (!parallel) return static_cast<size_t>(std::ranges::count(done, true));
  const auto is_done = [&](int step) { return done[static_cast<size_t>(step)]; };
  size_t step = done.size() - 1;
  while (done.at(step) || !std::ranges::all_of(plan.steps[step].after, is_done)) --step;
  return step;
}

std::vector<Tensor> run(const Plan& plan, const std::vector<Tensor>& inputs, bool parallel) {
  Memory memory(plan);
  for (size_t i = 0; i < inputs.size(); ++i) memory.write(plan.graph.inputs[i].value, inputs[i]);
  std::vector<bool> done(plan.steps.size());
  for (size_t count = 0; count < done.size(); ++count) {
    const size_t step = next_step(plan, done, parallel);
    const Op& op = plan.op(plan.steps[step]);
    // A kernel may write before it has read everything.
    for (const ValueId id : op.outputs) memory.write(id, Tensor(plan.graph[id].dtype, plan.graph[id].shape));
    std::map<ValueId, Tensor> operands;
    std::vector<Tensor> results;
    for (const Op& part : plan.ops_of(plan.steps[step])) {
      for (const ValueId id : inputs_of(part))
        operands[id] = plan.graph[id].is_handed_on ? results.at(0) : memory.read(id);
      results = evaluate(plan.graph, part, [&](ValueId id) -> const Tensor& { return operands.at(id); });
    }
    for (size_t i = 0; i < results.size(); ++i) memory.write(op.outputs[i], results[i]);
    done[step] = true;
  }
  std::vector<Tensor> outputs;
  for (const Port& port : plan.graph.outputs) outputs.push_back(memory.read(port.value));
  return outputs;
}

bool has_channels_last(const Plan& plan, ValueId id) {
  return plan.graph[id].shape[1] == 1 || plan.placement(id).strides[1] == 1;
}

bool suits(const Target& target, const Plan& plan, const Op& op) {
  const bool is_strict = op.as<Pool>() != nullptr || (op.as<Conv>() != nullptr && !target.conv_takes_any_strides);
  return !is_strict || (has_channels_last(plan, inputs_of(op)[0]) && has_channels_last(plan, op.output()));
}

/// Each op may add a rounding, of a number about as large as the output's largest.
Tolerance tolerance_for(const Tensor& expected, const Target& target, size_t ops) {
  double largest = 1;
  for (int64_t i = 0; i < expected.size(); ++i) largest = std::max<double>(largest, std::fabs(expected.real_at(i)));
  return {.absolute = largest * static_cast<double>(ops) * (target.half_storage ? 0x1p-11 : 0x1p-22)};
}

}  // namespace

testing::AssertionResult computes(const Plan& plan, const Target& target, const Net& net) {
  const auto failure = [&](const std::string& what) {
    return testing::AssertionFailure() << what << "\n" << to_string(net.graph) << "became\n" << to_string(plan.graph);
  };
  for (const Step& step : plan.steps) {
    if (!suits(target, plan, plan.op(step))) return failure(fmt::format("op {} lacks channels-last", step.op));
  }
  const std::vector<Tensor> expected = evaluate(net.graph, net.inputs);
  const std::vector<Tensor> optimised = evaluate(plan.graph, net.inputs);
  const std::vector<Tensor> in_order = run(plan, net.inputs, false);
  const std::vector<Tensor> reordered = run(plan, net.inputs, target.parallel_steps);
  for (size_t i = 0; i < expected.size(); ++i) {
    const Tolerance tolerance = tolerance_for(expected[i], target, net.graph.ops.size());
    if (const auto wrong = mismatch(optimised.at(i), expected[i], tolerance)) return failure("the graph: " + *wrong);
    if (const auto wrong = mismatch(in_order[i], optimised[i])) return failure("the steps: " + *wrong);
    if (const auto wrong = mismatch(reordered[i], optimised[i])) return failure("the steps, reordered: " + *wrong);
  }
  return testing::AssertionSuccess();
}

}  // namespace foveal::test
