#include "backend/cpu/kernels.h"

#include "backend/cpu/conv/conv.h"
#include "backend/cpu/loops/loop_kernel.h"

namespace foveal::backend::cpu {
namespace {

/// Splits ops into ones that kernels take. Temporaries last for one step, beyond the end of the plan's arena.
class Splitter {
 public:
  explicit Splitter(ir::Plan& plan) : plan_(plan), planned_bytes_(round_up(plan.arena_bytes, ir::kArenaAlignment)) {}

  std::vector<ir::Op> split(ir::Op op) {
    const auto is_empty = [&](ir::ValueId id) { return element_count(plan_.graph[id].shape) == 0; };
    if (std::ranges::all_of(op.outputs, is_empty)) return {};
    auto* conv = op.as<ir::Conv>();
    if (conv == nullptr && op.as<ir::Pool>() == nullptr && op.as<ir::Resample>() == nullptr) return {op};

    used_bytes_ = planned_bytes_;
    std::vector<ir::Op> ops;
    for (ir::ValueId* input : ir::operands_of(op)) {
      if (Image::suits({plan_, *input})) continue;
      const ir::ValueId copy = add_image_like(*input);
      ops.push_back({ir::Map{element_of(*input)}, {copy}});
      *input = copy;
    }
    if (Image::suits({plan_, op.output()}) && (conv == nullptr || conv_problem(plan_, op))) {
      ops.push_back(op);
      return ops;
    }
    const ir::ValueId output = op.output();
    op.outputs.front() = add_image_like(output);
    const ir::Expr raw = element_of(op.output());
    const ir::Expr epilogue = conv != nullptr ? std::exchange(conv->epilogue, ir::accumulator()) : ir::accumulator();
    ops.push_back(op);
    ops.push_back(
        {ir::Map{ir::rewrite(epilogue, [&](const ir::Expr& node) { return node == ir::accumulator() ? raw : node; })},
         {output}});
    return ops;
  }

 private:
  ir::Expr element_of(ir::ValueId id) const { return plan_.graph.load(id, ir::indices(plan_.graph[id].shape)); }

  ir::ValueId add_image_like(ir::ValueId other) {
    const Shape shape = plan_.graph[other].shape;
    const int64_t bytes = element_count(shape) * kFloatBytes;
    plan_.placements.resize(plan_.graph.values.size());
    plan_.placements.push_back({static_cast<int>(plan_.buffers.size()),
                                0,
                                {shape[1] * shape[2] * shape[3], 1, shape[1] * shape[3], shape[1]}});
    plan_.buffers.push_back({.bytes = bytes, .arena_offset = used_bytes_});
    used_bytes_ += round_up(bytes, ir::kArenaAlignment);
    plan_.arena_bytes = std::max(plan_.arena_bytes, used_bytes_);
    return plan_.graph.add_value(DType::f32, shape);
  }

  ir::Plan& plan_;
  int64_t planned_bytes_;
  int64_t used_bytes_ = 0;
};

std::unique_ptr<Kernel> make_kernel(const ir::Plan& plan, const ir::Op& op, const Machine& machine) {
  if (op.as<ir::Map>() != nullptr || op.as<ir::RowMap>() != nullptr) return make_map(plan, op, machine);
  if (op.as<ir::Reduce>() != nullptr) return make_reduce(plan, op, machine);
  if (op.as<ir::Pool>() != nullptr) return make_pool(plan, op, machine);
  if (op.as<ir::Resample>() != nullptr) return make_resample(plan, op, machine);
  if (op.as<ir::Nms>() != nullptr) return make_nms(plan, op);
  if (op.as<ir::Masks>() != nullptr) return make_masks(plan, op);
  if (op.as<ir::Attention>() != nullptr) return make_attention(plan, op, machine);
  if (op.as<ir::TopK>() != nullptr) return make_top_k(plan, op);
  ensure(op.as<ir::Conv>() != nullptr, "a Concat is no step");
  const ConvProblem problem = conv_problem(plan, op).value();
  return std::visit([&](const auto& choice) { return make_conv(problem, choice, *machine.routines); },
                    choose_conv(problem, machine));
}

}  // namespace

Schedule make_schedule(const ir::Plan& plan, const Machine& machine) {
  ir::Plan extended = plan;
  Splitter splitter(extended);
  std::vector<std::vector<ir::Op>> ops;
  for (const ir::Step& step : plan.steps) ops.push_back(splitter.split(plan.op(step)));

  Schedule schedule{.buffers = extended.buffers, .arena_bytes = extended.arena_bytes};
  schedule.steps.resize(ops.size());
  parallel_for(std::ssize(ops), machine.threads, [&](int64_t task) {
    const auto step = static_cast<size_t>(task);
    for (const ir::Op& op : ops[step]) {
      schedule.steps[step].emplace_back(make_kernel(extended, op, machine))->share_weights(*machine.weights);
    }
  });
  return schedule;
}

}  // namespace foveal::backend::cpu
