#include "backend/cuda/recipes/recipes.h"
#include "backend/cuda/recipes/shortlist.h"
#include "ir/axis_group.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

constexpr int kProductThreads = 256;
/// Below this many rows, columns or terms, a plain Reduce wastes less.
constexpr int64_t kLeastExtent = 8;

struct ProductTile {
  int rows, columns, chunk;
};

/// A sum of `left * right`, where only `left` moves with the rows and only `right` with the columns.
struct Product {
  Product(const Plan& whole, const Op& own) : plan(whole), op(own), reduce(*own.as<Reduce>()) {
    const Shape& shape = plan.graph[op.output()].shape;
    std::vector<size_t> order = axes_in_memory_order(plan, op.output());
    std::erase_if(order, [&](size_t axis) { return shape[axis] == 1; });
    const auto moves = [](const Expr& factor, size_t axis) { return uses_axis(factor, static_cast<int>(axis)); };
    // Columns are stored as vectors, so they get the innermost axis.
    if (!order.empty() && moves(left, order.back())) std::swap(left, right);
    for (const size_t axis : order) {
      AxisGroup& side = moves(left, axis) == moves(right, axis) ? matrices : (moves(left, axis) ? rows : columns);
      side.add(axis, shape[axis]);
    }
  }

  Index result_at(const Expr& row, const Expr& column) const {
    Index at(plan.graph[op.output()].shape.size(), integer(0));
    matrices.place(index(0, matrices.count()), at);
    rows.place(row, at);
    columns.place(column, at);
    return at;
  }

  int64_t blocks(const ProductTile& tile) const {
    return matrices.count() * ceil_div(rows.count(), tile.rows) * ceil_div(columns.count(), tile.columns);
  }

  const Plan& plan;
  const Op& op;
  const Reduce& reduce;
  Expr left = reduce.body->args[0];
  Expr right = reduce.body->args[1];
  int64_t depth = element_count(reduce.extents);
  AxisGroup matrices, rows, columns;
};

void add_factor(Source& source, std::string_view name, const Product& product, const Expr& factor, Index at) {
  for (const Expr& position : unflatten(index(2, product.depth), product.reduce.extents)) at.push_back(position);
  const Expr value = substitute(factor, at);
  const bool in_depth = coalesced_loads(product.plan, value, 2, 3) > coalesced_loads(product.plan, value, 1, 3);
  source.add_term(name, value, fmt::format("static constexpr bool kRunsInDepth = {};", in_depth));
}

Kernel build(const Product& product, const ProductTile& tile) {
  const int64_t rows = product.rows.count();
  const int64_t columns = product.columns.count();
  Source source(product.plan, product.op);
  source.set_index_type(std::max({product.matrices.count(), rows, columns, product.depth}));
  source.set("kRows", rows);
  source.set("kColumns", columns);
  source.set("kDepth", product.depth);
  source.set("kTileRows", tile.rows);
  source.set("kTileColumns", tile.columns);
  source.set("kChunk", tile.chunk);
  add_factor(source, "Left", product, product.left, product.result_at(index(1, rows), integer(0)));
  add_factor(source, "Right", product, product.right, product.result_at(integer(0), index(1, columns)));
  const Index at = product.result_at(index(1, rows), index(2, ceil_div(columns, 4)) * 4 + index(3, 4));
  source.add_body("Body", {product.op.output(), at, substitute(product.reduce.epilogue, at), 4, 3});

  Kernel kernel = source.finish({"product.cuh", "product<P, Left, Right, Body>", kProductThreads});
  kernel.name = fmt::format("product {}x{}, chunks of {}", tile.rows, tile.columns, tile.chunk);
  kernel.blocks = product.blocks(tile);
  return kernel;
}

std::vector<Choice> product_candidates(const Product& product, const Machine& machine) {
  constexpr std::array<ProductTile, 8> kTiles = {{{64, 64, 16},
                                                  {64, 64, 32},
                                                  {32, 64, 32},
                                                  {64, 32, 32},
                                                  {32, 32, 32},
                                                  {32, 32, 64},
                                                  {16, 32, 64},
                                                  {16, 16, 128}}};
  constexpr int64_t kLatency = 600;
  Shortlist<ProductTile> shortlist;
  for (const ProductTile& tile : kTiles) {
    const int64_t chunks = ceil_div(product.depth, tile.chunk);
    const int64_t blocks = ceil_div(product.blocks(tile), machine.multiprocessors);
    const int64_t clocks_per_depth = tile.rows * tile.columns / 64 + (tile.rows + tile.columns) / 4;
    const int64_t busy = blocks * (chunks * tile.chunk * clocks_per_depth + kLatency / 2);
    shortlist.add(tile, static_cast<double>(busy + ceil_div(blocks, 4) * chunks * kLatency));
  }
  return std::move(shortlist).best(kTiles.size());
}

}  // namespace

std::optional<Recipe> product_recipe(const Plan& plan, const Op& op, const Machine& machine) {
  const Reduce& reduce = *op.as<Reduce>();
  if (reduce.reducer != Reducer::sum || reduce.body->fn != Fn::mul || reduce.body->kind != Kind::real)
    return std::nullopt;
  const Product product(plan, op);
  const auto extents = {product.rows.count(), product.columns.count(), product.depth};
  if (std::min(extents) < kLeastExtent || std::max(extents) > INT32_MAX / 2) return std::nullopt;
  return Recipe{[=] { return product_candidates(product, machine); },
                [=](const Choice& choice) { return build(product, choice.as<ProductTile>()); }};
}

}  // namespace foveal::backend::cuda
