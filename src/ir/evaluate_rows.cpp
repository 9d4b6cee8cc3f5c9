#include "ir/evaluate_rows.h"

#include <cmath>
#include <numeric>

#include "ir/portable/scalar.h"
#include "ir/positions.h"

namespace foveal::ir {
namespace {

float reduced(Reducer reducer, const std::vector<float>& terms) {
  if (reducer == Reducer::sum) return static_cast<float>(std::accumulate(terms.begin(), terms.end(), 0.0));
  return std::accumulate(terms.begin(), terms.end(), terms.front(),
                         reducer == Reducer::max ? portable::maximum : portable::minimum);
}

}  // namespace

void evaluate_top_k(const Tensor& input, Tensor& output) {
  const int64_t length = input.shape()[1];
  const int64_t count = output.shape()[1];
  std::vector<int64_t> order(static_cast<size_t>(length));
  for (int64_t row = 0; row < input.shape()[0]; ++row) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{},
                             [&](int64_t i) { return std::fmin(input.real_at(row * length + i), INFINITY); });
    for (int64_t i = 0; i < count; ++i) output.set_integer(row * count + i, order[static_cast<size_t>(i)]);
  }
}

void evaluate_row_map(const RowMap& rows, const Operands& operand, Tensor& output) {
  const auto axis = static_cast<size_t>(rows.axis);
  const Strides strides = dense_strides(output.shape());
  Shape others = output.shape();
  const int64_t length = std::exchange(others[axis], 1);
  std::vector<Interpreter> terms;
  for (const auto& statistic : rows.statistics) terms.emplace_back(statistic.term, operand);
  Interpreter body(rows.body, operand);
  Position first(others.size());
  for_each_position(others, first, 0, [&](int64_t /*row*/) {
    Position at = first;
    std::vector<float> statistics;
    for (size_t i = 0; i < terms.size(); ++i) {
      std::vector<float> values;
      for (at[axis] = 0; at[axis] < length; ++at[axis]) values.push_back(terms[i](at, {}, statistics).real);
      statistics.push_back(reduced(rows.statistics[i].reducer, values));
    }
    for (at[axis] = 0; at[axis] < length; ++at[axis]) {
      store(output, std::inner_product(at.begin(), at.end(), strides.begin(), int64_t{0}), body(at, {}, statistics));
    }
  });
}

void evaluate_attention(const Attention& attention, const Operands& operand, Tensor& output) {
  const Tensor& queries = operand(attention.queries);
  const Tensor& keys = operand(attention.keys);
  const Tensor& values = operand(attention.values);
  const Shape& shape = queries.shape();
  const int64_t depth = shape[3];
  const int64_t count = keys.shape()[2];
  const int64_t width = values.shape()[3];
  Interpreter logit(attention.logit, operand);
  Position at(4);
  for_each_position({shape[0], shape[1], shape[2]}, at, 0, [&](int64_t query) {
    const int64_t first_key = query / shape[2] * count;
    std::vector<float> weights;
    for (at[3] = 0; at[3] < count; ++at[3]) {
      double product = 0;
      for (int64_t d = 0; d < depth; ++d) {
        product += double{queries.real_at(query * depth + d)} * keys.real_at((first_key + at[3]) * depth + d);
      }
      weights.push_back(logit(at, {.real = static_cast<float>(product)}).real);
    }
    const float peak = reduced(Reducer::max, weights);
    for (float& weight : weights) weight = std::exp(weight - peak);
    const float total = reduced(Reducer::sum, weights);
    for (int64_t e = 0; e < width; ++e) {
      double sum = 0;
      for (int64_t n = 0; n < count; ++n) {
        sum += double{weights[static_cast<size_t>(n)]} * values.real_at((first_key + n) * width + e);
      }
      output.set_real(((at[0] * shape[2] + at[2]) * shape[1] + at[1]) * width + e,
                      attention.zero_for_nan && std::isnan(total) ? 0 : static_cast<float>(sum / total));
    }
  });
}

}  // namespace foveal::ir
