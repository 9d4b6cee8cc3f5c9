#include "backend/cuda/recipes/recipes.h"
#include "backend/cuda/recipes/shortlist.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

constexpr int kWindowThreads = 128;
constexpr int64_t kLongestUnrolledRow = 16;
constexpr int64_t kMostHeldWeights = 100;

struct WindowConfig {
  int width;
  int columns;
  int holds_weights;
};

int64_t threads_of(const WindowProblem& problem, const WindowConfig& config) {
  return problem.images * problem.out_height * ceil_div(problem.out_width, config.columns) *
         (problem.groups * problem.channels / config.width);
}

int64_t loads_per_row(const Slide& slide, int columns) {
  return columns == 1 ? slide.size : (columns - 1) * slide.stride + slide.span();
}

bool unrolls_rows(const WindowProblem& problem, const WindowConfig& config) {
  return config.holds_weights != 0 || problem.window.y.size * loads_per_row(problem.window.x, config.columns) <= 32;
}

/// Instructions per thread, times the warps that each scheduler gets, of which it overlaps a few for free.
double cost_of(const WindowProblem& problem, const WindowConfig& config, const Machine& machine) {
  constexpr int64_t kRowLatency = 1500;  // a row that is not unrolled waits for its own loads
  const auto& [down, across] = problem.window;
  const int64_t per_tap =
      config.columns * config.width + (problem.conv != nullptr && config.holds_weights == 0 ? 3 : 0);
  const int64_t per_row = loads_per_row(across, config.columns) * (8 + config.width) + across.size * per_tap;
  const int64_t warps = ceil_div(threads_of(problem, config), machine.multiprocessors * int64_t{128});
  const int64_t waits = unrolls_rows(problem, config) ? 0 : down.size * kRowLatency;
  return static_cast<double>((down.size * per_row + 40 * config.columns) * (warps + 2) + waits);
}

std::vector<Choice> window_candidates(const WindowProblem& problem, const Machine& machine) {
  const Slide& across = problem.window.x;
  Shortlist<WindowConfig> shortlist;
  for (const int width : {8, 4, 2, 1}) {
    if (problem.groups * problem.channels % width != 0 || !problem.loads_vectors(width)) continue;
    for (const int columns : {1, 2, 4, 7}) {
      const int64_t loads = loads_per_row(across, columns);
      if (columns > 1 && (loads > kLongestUnrolledRow || loads >= columns * across.size || columns > problem.out_width))
        continue;
      const bool may_hold =
          problem.conv != nullptr && problem.taps() * width <= kMostHeldWeights && loads <= kLongestUnrolledRow;
      for (int holds = 0; holds <= (may_hold ? 1 : 0); ++holds) {
        shortlist.add({width, columns, holds}, cost_of(problem, WindowConfig{width, columns, holds}, machine));
      }
    }
  }
  return std::move(shortlist).best(8);
}

void pack(const WindowProblem& problem, float* packed) {
  for (int64_t channel = 0; channel < problem.groups; ++channel) {
    packed[channel] = problem.conv->bias.real_at(channel);
    for (int64_t tap = 0; tap < problem.taps(); ++tap)
      packed[(1 + tap) * problem.groups + channel] = problem.weights_of(channel)[tap];
  }
}

/// Beside many held weights, all of a window's pixels would leave no room for the blocks that must run together.
bool spends_registers(const WindowProblem& problem, const WindowConfig& config, const Machine& machine) {
  const bool holds_many = config.holds_weights != 0 && problem.taps() * config.width > 72;
  return is_sparse(threads_of(problem, config) * (holds_many ? 4 : 1), machine);
}

Kernel build(const WindowProblem& problem, const WindowConfig& config, const Machine& machine) {
  constexpr std::array kPoolings = {"max", "average", "average_with_padding"};
  const char* kind =
      problem.conv != nullptr ? "depthwise" : kPoolings.at(static_cast<size_t>(problem.op.as<Pool>()->pooling));
  const int64_t loads = loads_per_row(problem.window.x, config.columns);
  Source source(problem.plan, problem.op);
  problem.describe(source, config.width);
  source.declare(fmt::format("static constexpr WindowKind kKind = WindowKind::{};", kind));
  source.set("kColumns", config.columns);
  source.set("kUnrollX", std::min(loads, kLongestUnrolledRow));
  source.set("kUnrollY", unrolls_rows(problem, config) ? problem.window.y.size : 1);
  source.set_flag("kHoldsWeights", config.holds_weights != 0);
  Kernel kernel =
      source.finish({"window.cuh", "window<P, Body>", kWindowThreads, "", spends_registers(problem, config, machine)});
  kernel.name = fmt::format("{} {}x{}, {} columns x{}{}", kind, problem.window.y.size, problem.window.x.size,
                            config.columns, config.width, config.holds_weights != 0 ? ", weights in registers" : "");
  kernel.blocks = ceil_div(threads_of(problem, config), kWindowThreads);
  if (problem.conv != nullptr) {
    kernel.weight_bytes = static_cast<size_t>((1 + problem.taps()) * problem.groups) * sizeof(float);
    kernel.pack = [problem](std::byte* packed) { pack(problem, reinterpret_cast<float*>(packed)); };
  }
  return kernel;
}

}  // namespace

Recipe window_recipe(const WindowProblem& problem, const Machine& machine) {
  return {[=] { return window_candidates(problem, machine); },
          [=](const Choice& choice) { return build(problem, choice.as<WindowConfig>(), machine); }};
}

}  // namespace foveal::backend::cuda
