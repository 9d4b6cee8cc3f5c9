#include "backend/cuda/recipes/recipes.h"
#include "backend/cuda/recipes/shortlist.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

struct MapConfig {
  int width;
  int threads;
};

std::vector<Choice> map_candidates(const Plan& plan, const Op& op, const Machine& machine) {
  const Value& output = plan.graph[op.output()];
  const int64_t elements = element_count(output.shape);
  // A thread should store 16 bytes, unless that leaves the GPU short of threads or the body is long.
  const auto nodes = static_cast<int64_t>(post_order(op.as<Map>()->body).size());
  const int64_t ideal = std::clamp<int64_t>(std::min(elements / (machine.multiprocessors * int64_t{128}), 256 / nodes),
                                            1, std::min<int64_t>(8, 16 / static_cast<int64_t>(size_of(output.dtype))));
  Shortlist<MapConfig> shortlist;
  for (const int width : {8, 4, 2, 1}) {
    if (elements % width != 0 || (width > 1 && width * nodes > 2048)) continue;
    shortlist.add({width, elements / width > machine.multiprocessors * int64_t{512} ? 256 : 128},
                  mismatch(width, ideal));
  }
  return std::move(shortlist).best(3);
}

Kernel build(const Plan& plan, const Op& op, const MapConfig& config) {
  const int64_t vectors = element_count(plan.graph[op.output()].shape) / config.width;
  const Index at = memory_order(plan, op.output(), index(0, vectors) * config.width + index(1, config.width));
  Source source(plan, op);
  source.set_index_type(vectors);
  source.set("kVectors", vectors);
  source.add_body("Body", {op.output(), at, substitute(op.as<Map>()->body, at), config.width, 1});
  Kernel kernel = source.finish({"map.cuh", "map<P, Body>", config.threads});
  kernel.name = fmt::format("map x{}", config.width);
  kernel.blocks = ceil_div(vectors, config.threads);
  return kernel;
}

}  // namespace

Recipe map_recipe(const Plan& plan, const Op& op, const Machine& machine) {
  return {[&plan, &op, machine] { return map_candidates(plan, op, machine); },
          [&plan, &op](const Choice& choice) { return build(plan, op, choice.as<MapConfig>()); }};
}

}  // namespace foveal::backend::cuda
