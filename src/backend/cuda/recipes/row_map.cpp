#include "backend/cuda/recipes/recipes.h"
#include "backend/cuda/recipes/shortlist.h"
#include "ir/axis_group.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

constexpr int kLeastRowThreads = 128;

struct RowConfig {
  int lanes;
  int width;
};

/// The output's index in the kernel's loop variables: the row in memory order, the vector and the element.
struct RowLoops {
  RowLoops(const Plan& plan, const Op& op, int width) {
    const Shape& shape = plan.graph[op.output()].shape;
    const auto along = static_cast<size_t>(op.as<RowMap>()->axis);
    AxisGroup others;
    for (const size_t axis : axes_in_memory_order(plan, op.output())) {
      if (axis != along) others.add(axis, shape[axis]);
    }
    rows = others.count();
    vectors = shape[along] / width;
    at.resize(shape.size());
    others.place(index(0, rows), at);
    at[along] = index(1, vectors) * width + index(2, width);
  }

  int64_t rows;
  int64_t vectors;
  Index at;
};

std::vector<Choice> row_candidates(const Plan& plan, const Op& op, const Machine& machine) {
  const RowLoops loops(plan, op, 1);
  const Expr term = substitute(op.as<RowMap>()->statistics[0].term, loops.at);
  const bool is_contiguous = coalesced_loads(plan, term, 1, 3) >= coalesced_loads(plan, term, 0, 3);
  // Few rows are latency alone, and each thread should have little to do. Many need fewer barriers.
  const int64_t elements = loops.rows * loops.vectors;
  const int64_t own = std::clamp<int64_t>(elements / (machine.multiprocessors * int64_t{512}), 4, 16);
  const int64_t fill = machine.multiprocessors * int64_t{256} / loops.rows;
  const int64_t ideal = std::max<int64_t>(is_contiguous ? loops.vectors / own : std::min(loops.vectors / own, fill), 1);
  Shortlist<RowConfig> shortlist;
  for (const int width : {8, 4, 2, 1}) {
    if (loops.vectors % width != 0 || (width > 1 && !is_contiguous)) continue;
    for (int lanes = 1; lanes <= 512 && lanes < 2 * loops.vectors / width; lanes *= 2) {
      shortlist.add({lanes, width}, mismatch(lanes, ideal) * mismatch(width, 4));
    }
  }
  return std::move(shortlist).best(6);
}

Kernel build(const Plan& plan, const Op& op, const RowConfig& config, const Machine& machine) {
  const RowMap& rows = *op.as<RowMap>();
  const RowLoops loops(plan, op, config.width);
  const auto nodes = static_cast<int64_t>(post_order(rows.body).size());
  Source source(plan, op);
  source.set_index_type(std::max(loops.rows, loops.vectors));
  source.set("kRows", loops.rows);
  source.set("kVectors", loops.vectors);
  source.set("kLanes", config.lanes);
  source.set("kUnroll", std::clamp<int64_t>(1024 / (nodes * config.width), 1, 16));
  const auto add = [&](std::string_view name, const Expr& value) {
    source.add_body(name, {op.output(), loops.at, substitute(value, loops.at), config.width, 2});
  };
  add("Body", rows.body);
  std::string call = "row_map<P, Body";
  std::string name = "rows of";
  for (size_t i = 0; i < rows.statistics.size(); ++i) {
    add(fmt::format("Term{}", i), rows.statistics[i].term);
    call += fmt::format(", Statistic<Reducer::{}, Term{}>", name_of(rows.statistics[i].reducer), i);
    name += fmt::format(" {},", name_of(rows.statistics[i].reducer));
  }
  const int threads = std::max(config.lanes, kLeastRowThreads);
  Kernel kernel =
      source.finish({"row_map.cuh", call + ">", threads, "", is_sparse(loops.rows * config.lanes, machine)});
  kernel.name = fmt::format("{} {} lanes x{}", name, config.lanes, config.width);
  kernel.blocks = ceil_div(loops.rows, threads / config.lanes);
  return kernel;
}

}  // namespace

Recipe row_map_recipe(const Plan& plan, const Op& op, const Machine& machine) {
  return {[&plan, &op, machine] { return row_candidates(plan, op, machine); },
          [&plan, &op, machine](const Choice& choice) { return build(plan, op, choice.as<RowConfig>(), machine); }};
}

}  // namespace foveal::backend::cuda
