// The start of a task. It has one configuration.
#include "backend/cuda/kernels/launch.h"
#include "backend/cuda/recipes/recipes.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

Kernel build_resample(const Plan& plan, const Op& op) {
  constexpr int kTile = 16;
  constexpr int kThreads = kTile * kTile;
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
  Kernel kernel;
  if (resample.filter == Filter::linear) {
    constexpr int kRows = 4;  // 2 take a quarter longer in a batch, and 8 gain little
    constexpr int kColumns = 64;
    source.set("kRows", kRows);
    source.set("kColumns", kColumns);
    kernel = source.finish({"resample.cuh", "resample<P, Body>", kThreads, "Frames"});
    kernel.name = "resample";
    kernel.blocks = ceil_div(shape[2], int64_t{kThreads} / kColumns * kRows) * ceil_div(shape[3], kColumns);
  } else {
    source.set("kTile", kTile);
    source.set_flag("kCubic", resample.filter == Filter::antialias_cubic);
    kernel = source.finish({"antialias.cuh", "resample_antialiased<P, Body>", kThreads, "Frames"});
    kernel.name = "antialiased resample";
    kernel.blocks = ceil_div(shape[2], kTile) * ceil_div(shape[3], kTile);
  }
  kernel.blocks *= std::min<int64_t>(shape[0], kernels::kFramesPerLaunch);
  kernel.launches = static_cast<int>(ceil_div(shape[0], kernels::kFramesPerLaunch));
  return kernel;
}

std::vector<Choice> only_choice() { return {Choice{}}; }

}  // namespace

Recipe resample_recipe(const Plan& plan, const Op& op) {
  return {only_choice, [&plan, &op](const Choice& /*choice*/) { return build_resample(plan, op); }};
}

}  // namespace foveal::backend::cuda
