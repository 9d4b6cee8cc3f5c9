// The two ends of a detector. Each has one configuration.
#include <bit>

#include "backend/cuda/kernels/launch.h"
#include "backend/cuda/recipes/recipes.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

Kernel build_resample(const Plan& plan, const Op& op) {
  constexpr int kThreads = 256;
  const Resample& resample = *op.as<Resample>();
  const Shape& shape = plan.graph[op.output()].shape;
  const auto triple = [](const std::array<float, 3>& values) {
    return fmt::format("{{{}, {}, {}}}", literal(values[0]), literal(values[1]), literal(values[2]));
  };
  Source source(plan, op);
  source.set("kImages", shape[0]);
  source.set("kChannels", shape[1]);
  source.set("kHeight", shape[2]);
  source.set("kWidth", shape[3]);
  source.declare(
      fmt::format("static FOVEAL_DEVICE portable::Normalisation normalisation() {{ return {{{}, {}, {}, {}}}; }}",
                  triple(resample.mean), triple(resample.deviation), resample.padding, resample.bgr ? 1 : 0));
  source.add_body("Body", {op.output(), indices(shape), accumulator()});
  source.set_slot("kBackMapsSlot", op.outputs[1]);
  Kernel kernel = source.finish({"resample.cuh", "resample<P, Body>", kThreads, "Frames"});
  kernel.name = "resample";
  kernel.blocks = std::min<int64_t>(shape[0], kernels::kFramesPerLaunch) * ceil_div(shape[2] * shape[3], kThreads);
  kernel.launches = static_cast<int>(ceil_div(shape[0], kernels::kFramesPerLaunch));
  return kernel;
}

Kernel build_nms(const Plan& plan, const Op& op) {
  const Nms& nms = *op.as<Nms>();
  const Shape& scores = plan.graph[nms.scores].shape;
  const uint64_t scratch_keys =
      scores[1] > kernels::kSharedCandidates ? std::bit_ceil(static_cast<uint64_t>(scores[1])) : 0;
  Source source(plan, op);
  source.set("kAnchors", scores[1]);
  source.set("kCapacity", plan.graph[op.output()].shape[1] - 1);
  source.declare(fmt::format("static constexpr long long kScratchKeys = {};", scratch_keys));
  source.set_slot("kOutputSlot", op.output());
  source.set_slot("kBoxesSlot", nms.boxes);
  source.set_slot("kScoresSlot", nms.scores);
  source.set_slot("kClassesSlot", nms.classes);
  source.set_slot("kBackMapsSlot", nms.back_maps);
  Kernel kernel = source.finish({"nms.cuh", "nms<P>", kernels::kNmsThreads, "Thresholds"});
  kernel.name = "nms";
  kernel.blocks = scores[0];
  kernel.scratch_bytes = static_cast<size_t>(scores[0]) * scratch_keys * sizeof(uint64_t);
  return kernel;
}

std::vector<Choice> only_choice() { return {Choice{}}; }

}  // namespace

Recipe resample_recipe(const Plan& plan, const Op& op) {
  return {only_choice, [&plan, &op](const Choice& /*choice*/) { return build_resample(plan, op); }};
}

Recipe nms_recipe(const Plan& plan, const Op& op) {
  return {only_choice, [&plan, &op](const Choice& /*choice*/) { return build_nms(plan, op); }};
}

}  // namespace foveal::backend::cuda
