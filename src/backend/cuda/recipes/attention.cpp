#include "backend/cuda/recipes/recipes.h"
#include "backend/cuda/recipes/shortlist.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

/// The constants of the same names in kernels/attention.cuh say what each means.
struct AttentionTile {
  int warps_m, split, keys;

  int warps() const { return warps_m * split; }
};

struct AttentionProblem {
  AttentionProblem(const Plan& whole, const Op& own) : plan(whole), op(own), attention(*own.as<Attention>()) {}

  int64_t blocks(const AttentionTile& tile) const { return out[0] * out[2] * ceil_div(out[1], tile.warps_m * 16); }
  int64_t rounds(const AttentionTile& tile) const { return ceil_div(keys, tile.split * tile.keys); }
  int64_t shared_bytes(const AttentionTile& tile) const {
    const int64_t buffer = tile.split * tile.keys * (2 * (depth + columns) + 32);
    const int64_t staged = tile.warps_m * 16 * (2 * depth + 16) + std::min<int64_t>(rounds(tile), 2) * buffer;
    return std::max(staged, tile.split > 1 ? tile.warps() * (1 + columns / 8) * 512 : 0);
  }

  const Plan& plan;
  const Op& op;
  const Attention& attention;
  Shape out = plan.graph[op.output()].shape;
  int64_t keys = plan.graph[attention.keys].shape[2];
  int64_t depth = round_up(plan.graph[attention.keys].shape[3], 16);
  int64_t columns = round_up(out[3], 16);
};

/// In clocks. A multiprocessor issues four instructions a clock and gets about 48 bytes from L2.
double cost_of(const AttentionProblem& problem, const AttentionTile& tile, const Machine& machine) {
  const int64_t width = problem.depth + problem.columns;
  const int64_t blocks = ceil_div(problem.blocks(tile), machine.multiprocessors);
  const int64_t together = std::min({blocks, machine.shared_per_multiprocessor / (problem.shared_bytes(tile) + 1024),
                                     std::max<int64_t>(16 / tile.warps(), 1)});
  const int64_t instructions = tile.keys * (width / 20 + 5) + problem.columns / 2 + 60;
  const int64_t loading = tile.split * tile.keys * width * 2 / 48;
  const int64_t busy = blocks * std::max(instructions * tile.warps() / 4, loading);
  const int64_t waves = ceil_div(blocks, together);
  const int64_t joining = tile.split > 1 ? 200 + 40 * tile.split : 0;
  return static_cast<double>(problem.rounds(tile) * (busy + waves * (instructions + 150)) +
                             waves * (1000 + loading + joining));
}

std::vector<Choice> attention_candidates(const AttentionProblem& problem, const Machine& machine) {
  Shortlist<AttentionTile> shortlist;
  for (const int warps_m : {1, 2, 4, 8}) {
    for (const int split : {1, 2, 3, 4, 5, 7, 8}) {
      for (const int keys : {16, 32, 48, 64}) {
        const AttentionTile tile = {warps_m, split, keys};
        // A block of 16 warps has 128 registers for each thread.
        if (tile.warps() > (problem.columns + keys > 128 ? 8 : 16) || (split - 1) * keys >= problem.keys ||
            problem.shared_bytes(tile) > machine.shared_per_block - 1024) {
          continue;
        }
        shortlist.add(tile, cost_of(problem, tile, machine));
      }
    }
  }
  return std::move(shortlist).best(12, [](const AttentionTile& a, const AttentionTile& b) {
    return a.warps_m == b.warps_m ? (a.split == b.split ? 1.1 : 1.04) : 1.0;
  });
}

void describe_operand(Source& source, const Plan& plan, std::string_view name, ValueId id) {
  const Shape& shape = plan.graph[id].shape;
  ensure(plan.graph[id].dtype == DType::f16, "an Attention's operands are stored in FP16");
  const auto stride = [&](size_t axis) { return shape[axis] == 1 ? 0 : plan.placement(id).strides[axis]; };
  const auto aligned = [&](size_t axis) { return is_aligned(plan, id, stride(axis), 8); };
  source.declare(fmt::format(
      "struct {} {{ static constexpr int kSlot = {}, kRows = {}, kLength = {}; static constexpr bool kIsAligned = {}; "
      "static constexpr Index kImageStride = {}, kHeadStride = {}, kRowStride = {}; }};",
      name, source.slot_of(id), shape[2], shape[3], aligned(0) && aligned(1) && aligned(2), stride(0), stride(1),
      stride(2)));
}

Kernel build(const AttentionProblem& problem, const AttentionTile& tile, const Machine& machine) {
  const auto& [queries, keys, values, logit, zero_for_nan] = problem.attention;
  const Plan& plan = problem.plan;
  const Shape& out = problem.out;
  Source source(plan, problem.op);
  source.set_index_type(std::max({plan.reach(queries), plan.reach(keys), plan.reach(values)}));
  source.set("kHeads", out[2]);
  source.set("kWarpsM", tile.warps_m);
  source.set("kSplit", tile.split);
  source.set("kKeys", tile.keys);
  source.set_flag("kZeroForNan", zero_for_nan);
  describe_operand(source, plan, "Queries", queries);
  describe_operand(source, plan, "Keys", keys);
  describe_operand(source, plan, "Values", values);
  source.add_term("Logit", logit, "");
  Index at = indices(out);
  at[3] = index(3, ceil_div(out[3], 2)) * 2 + index(4, 2);
  source.add_body("Body", {problem.op.output(), at, accumulator(), 2, 4});

  const int threads = tile.warps() * 32;
  const bool is_alone = problem.blocks(tile) <= machine.multiprocessors;
  Kernel kernel = source.finish({"attention.cuh", "attention<P, Logit, Body>", threads, "", is_alone});
  kernel.name = fmt::format("attention, warps {}x{}, {} keys each", tile.warps_m, tile.split, tile.keys);
  kernel.blocks = problem.blocks(tile);
  kernel.shared_bytes = static_cast<int>(problem.shared_bytes(tile));
  return kernel;
}

}  // namespace

Recipe attention_recipe(const Plan& plan, const Op& op, const Machine& machine) {
  const AttentionProblem problem(plan, op);
  return {[=] { return attention_candidates(problem, machine); },
          [=](const Choice& choice) { return build(problem, choice.as<AttentionTile>(), machine); }};
}

}  // namespace foveal::backend::cuda
