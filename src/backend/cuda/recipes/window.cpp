#include "backend/cuda/recipes/recipes.h"
#include "backend/cuda/recipes/shortlist.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

constexpr int kWindowThreads = 128;
constexpr int64_t kLongestUnrolledRow = 16;
constexpr int64_t kMostHeldWeights = 100;
constexpr size_t kWindowCandidates = 12;
constexpr int kMostSums = 64;
constexpr int64_t kMostUnrolledProducts = 1600;

struct WindowConfig {
  int width;
  int rows;
  int columns;
  int holds_weights;

  int outputs() const { return rows * columns; }
};

int64_t threads_of(const WindowProblem& problem, const WindowConfig& config) {
  return problem.images * ceil_div(problem.out_height, config.rows) * ceil_div(problem.out_width, config.columns) *
         (problem.groups * problem.channels / config.width);
}

/// The pixels that a thread loads along one axis.
int64_t loads_along(const Slide& slide, int outputs) {
  return outputs == 1 ? slide.size : (outputs - 1) * slide.stride + slide.span();
}

int64_t loads_of(const WindowProblem& problem, const WindowConfig& config) {
  return loads_along(problem.window.y, config.rows) * loads_along(problem.window.x, config.columns);
}

bool unrolls_rows(const WindowProblem& problem, const WindowConfig& config) {
  return config.holds_weights != 0 || config.rows > 1 || loads_of(problem, config) <= 32;
}

/// Whether the maximum is taken of pairs of halves.
bool compares_pairs(const WindowProblem& problem, const WindowConfig& config, const Machine& machine) {
  const bool is_max = problem.conv == nullptr && problem.op.as<Pool>()->pooling == Pooling::max;
  return is_max && problem.input_type() == DType::f16 && config.width > 1 && machine.architecture >= 80;
}

/// The registers for one vector of sums.
int sum_words(const WindowProblem& problem, const WindowConfig& config, const Machine& machine) {
  return compares_pairs(problem, config, machine) ? config.width / 2 : config.width;
}

/// In clocks: instructions per thread, times the warps that each scheduler gets, of which it overlaps a few for free.
/// Neighbours in a row share their pixels in L1, but each band of rows fetches its own from L2.
double cost_of(const WindowProblem& problem, const WindowConfig& config, const Machine& machine) {
  constexpr int64_t kRowLatency = 1500;  // a row that is not unrolled waits for its own loads
  constexpr int64_t kBytesPerClock = 32;
  const auto& [down, across] = problem.window;
  const int words = sum_words(problem, config, machine);
  const int64_t per_tap = config.outputs() * words + (problem.conv != nullptr && config.holds_weights == 0 ? 3 : 0);
  const int64_t per_load = 4 + (compares_pairs(problem, config, machine) ? 0 : config.width);
  const int64_t instructions =
      loads_of(problem, config) * per_load + problem.taps() * per_tap + config.outputs() * (8 + 4 * config.width) + 40;
  const int64_t threads = threads_of(problem, config);
  const int64_t warps = ceil_div(threads, machine.multiprocessors * int64_t{128});
  const int64_t fetched = loads_along(down, config.rows) * config.columns * std::min(across.stride, across.size) *
                          config.width * static_cast<int64_t>(size_of(problem.input_type()));
  const int64_t waits = unrolls_rows(problem, config) ? 0 : down.size * kRowLatency;
  const int64_t clocks =
      instructions * (warps + 4) + threads * fetched / (kBytesPerClock * machine.multiprocessors) + waits;

  // Outputs that share weights keep them all in registers. A vector of over 16 bytes is stored in halves of sectors.
  const bool is_crowded =
      problem.conv != nullptr && config.outputs() > 1 && problem.taps() * config.width > kMostHeldWeights;
  const bool is_split = static_cast<size_t>(config.width) * size_of(problem.plan.graph[problem.op.output()].dtype) > 16;
  return static_cast<double>(clocks) * (is_crowded ? 1.5 : 1) * (is_split ? 1.5 : 1);
}

/// Whether so many neighbouring outputs share pixels, and are few enough to be unrolled.
bool suits_axis(const Slide& slide, int outputs, int64_t extent) {
  const int64_t loads = loads_along(slide, outputs);
  return outputs == 1 || (loads <= kLongestUnrolledRow && loads < outputs * slide.size && outputs <= extent);
}

bool fits_a_thread(const WindowProblem& problem, const WindowConfig& config, const Machine& machine) {
  const bool unrolls_columns = loads_along(problem.window.x, config.columns) <= kLongestUnrolledRow;
  if (config.holds_weights != 0 &&
      (problem.conv == nullptr || problem.taps() * config.width > kMostHeldWeights || !unrolls_columns)) {
    return false;
  }
  const int sums = config.outputs() * sum_words(problem, config, machine);
  return config.rows == 1 || (unrolls_columns && sums <= kMostSums && sums * problem.taps() <= kMostUnrolledProducts);
}

std::vector<Choice> window_candidates(const WindowProblem& problem, const Machine& machine) {
  Shortlist<WindowConfig> shortlist;
  for (const int width : {8, 4, 2, 1}) {
    if (problem.groups * problem.channels % width != 0 || !problem.loads_vectors(width)) continue;
    for (const int rows : {1, 2, 4, 7}) {
      for (const int columns : {1, 2, 4, 7}) {
        if (!suits_axis(problem.window.y, rows, problem.out_height) ||
            !suits_axis(problem.window.x, columns, problem.out_width)) {
          continue;
        }
        for (const int holds : {0, 1}) {
          const WindowConfig config{width, rows, columns, holds};
          if (fits_a_thread(problem, config, machine)) shortlist.add(config, cost_of(problem, config, machine));
        }
      }
    }
  }
  return std::move(shortlist).best(kWindowCandidates, [](const WindowConfig& a, const WindowConfig& b) {
    return a.width != b.width ? 1 : (a.rows == b.rows && a.columns == b.columns ? 1.15 : 1.03);
  });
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
  const int64_t loads = loads_along(problem.window.x, config.columns);
  Source source(problem.plan, problem.op);
  problem.describe(source, config.width);
  source.declare(fmt::format("static constexpr WindowKind kKind = WindowKind::{};", kind));
  source.declare(compares_pairs(problem, config, machine) ? "using Sum = Half;" : "using Sum = float;");
  source.set("kRows", config.rows);
  source.set("kColumns", config.columns);
  source.set("kUnrollX", std::min(loads, kLongestUnrolledRow));
  source.set("kUnrollY", unrolls_rows(problem, config) ? loads_along(problem.window.y, config.rows) : 1);
  source.set_flag("kHoldsWeights", config.holds_weights != 0);
  Kernel kernel =
      source.finish({"window.cuh", "window<P, Body>", kWindowThreads, "", spends_registers(problem, config, machine)});
  kernel.name =
      fmt::format("{} {}x{}, {}x{} pixels x{}{}", kind, problem.window.y.size, problem.window.x.size, config.rows,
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
