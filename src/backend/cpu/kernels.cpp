#include "backend/cpu/kernels.h"

#include "backend/cpu/conv/conv.h"
#include "backend/cpu/conv/winograd_scheme.h"
#include "backend/cpu/loops/loop_kernel.h"

namespace foveal::backend::cpu {
namespace {

bool has_work(const ir::Plan& plan, const ir::Op& op) {
  return std::ranges::any_of(op.outputs, [&](ir::ValueId id) { return element_count(plan.graph[id].shape) > 0; });
}

bool writes_as_planned(const ir::Plan& plan, const ir::Op& op) {
  return Image::suits({plan, op.output()}) && (op.as<ir::Conv>() == nullptr || conv_problem(plan, op));
}

bool needs_splitting(const ir::Plan& plan, const ir::Op& op) {
  if (op.as<ir::Conv>() == nullptr && op.as<ir::Pool>() == nullptr && op.as<ir::Resample>() == nullptr) return false;
  bool reads_images = true;
  ir::for_each_operand(op, [&](ir::ValueId input) { reads_images = reads_images && Image::suits({plan, input}); });
  return has_work(plan, op) && !(reads_images && writes_as_planned(plan, op));
}

/// Splits ops into ones that kernels take. Temporaries last for one step, beyond the end of the plan's arena.
class Splitter {
 public:
  explicit Splitter(ir::Plan plan)
      : plan_(std::move(plan)), planned_bytes_(round_up(plan_.arena_bytes, ir::kArenaAlignment)) {}

  /// With the temporaries.
  const ir::Plan& plan() const { return plan_; }

  std::vector<ir::Op> split(ir::Op op) {
    used_bytes_ = planned_bytes_;
    std::vector<ir::Op> ops;
    for (ir::ValueId* input : ir::operands_of(op)) {
      if (Image::suits({plan_, *input})) continue;
      const ir::ValueId copy = add_image_like(*input);
      ops.push_back({ir::Map{element_of(*input)}, {copy}});
      *input = copy;
    }
    if (writes_as_planned(plan_, op)) {
      ops.push_back(op);
      return ops;
    }
    const ir::ValueId output = op.output();
    op.outputs.front() = add_image_like(output);
    const ir::Expr raw = element_of(op.output());
    auto* conv = op.as<ir::Conv>();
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

  ir::Plan plan_;
  int64_t planned_bytes_;
  int64_t used_bytes_ = 0;
};

const char* reason_for(const ConvProblem& problem, const ConvChoice& choice) {
  if (std::holds_alternative<DepthwiseChoice>(choice)) return "its groups are narrower than a vector";
  if (std::holds_alternative<DilatedChoice>(choice)) return "it is dilated, and deep enough to be summed tap by tap";
  if (std::holds_alternative<MatrixVectorChoice>(choice)) return "it has one pixel, so each weight is used once";
  return std::ranges::any_of(winograd_schemes(), [&](const WinogradScheme& scheme) { return scheme.suits(problem); })
             ? "the cost model's best of the direct and the Winograd tilings"
             : "the cost model's best direct tiling; no Winograd scheme fits it";
}

/// Sets `reason` where there was a choice.
std::unique_ptr<Kernel> make_kernel(const ir::Plan& plan, const ir::Op& op, const Machine& machine,
                                    std::string& reason) {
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
  const ConvChoice chosen = choose_conv(problem, machine);
  reason = reason_for(problem, chosen);
  return std::visit([&](const auto& choice) { return make_conv(problem, choice, *machine.routines); }, chosen);
}

/// Kernels read a constant where the plan has it, and the plans of one model share theirs.
std::shared_ptr<void> counted_once(const Tensor& constant, const Machine& machine) {
  const std::string key = fmt::format("at {}", static_cast<const void*>(constant.data()));
  std::shared_ptr<void> counted = machine.weights->find(key);
  if (!counted) counted = machine.weight_bytes.count(std::make_shared<Tensor>(constant), constant.byte_size());
  machine.weights->add(key, counted);
  return counted;
}

}  // namespace

Schedule make_schedule(const ir::Plan& plan, const Machine& machine) {
  std::optional<Splitter> splitter;  // it copies the plan, and few plans need it
  std::vector<std::vector<ir::Op>> parts(plan.steps.size());
  for (size_t step = 0; step < parts.size(); ++step) {
    const ir::Op& op = plan.op(plan.steps[step]);
    if (needs_splitting(plan, op)) parts[step] = (splitter ? *splitter : splitter.emplace(plan)).split(op);
  }
  const ir::Plan& extended = splitter ? splitter->plan() : plan;

  Schedule schedule{.buffers = extended.buffers, .arena_bytes = extended.arena_bytes};
  for (const ir::Buffer& buffer : plan.buffers) {
    if (buffer.space != ir::Space::constant) continue;
    schedule.constants.push_back(counted_once(plan.graph[buffer.source].constant.value(), machine));
  }
  schedule.steps.resize(parts.size());
  schedule.reasons.resize(parts.size());
  parallel_for(std::ssize(parts), machine.threads, [&](int64_t task) {
    const auto step = static_cast<size_t>(task);
    const Counting counting(machine.weight_bytes);
    std::string& reason = schedule.reasons[step];
    const ir::Op& whole = plan.op(plan.steps[step]);
    reason = fmt::format("the kernel for any {} of this layout", ir::name_of(whole.primitive));
    if (!has_work(plan, whole)) return;
    for (const ir::Op& op : parts[step].empty() ? std::span(&whole, 1) : std::span(std::as_const(parts[step]))) {
      schedule.steps[step].emplace_back(make_kernel(extended, op, machine, reason))->share_weights(*machine.weights);
    }
    if (!parts[step].empty()) reason += "; a Map serves for a type, layout or epilogue that it does not take";
  });
  return schedule;
}

}  // namespace foveal::backend::cpu
