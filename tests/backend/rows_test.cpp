// Attention, and the other work on whole rows.
#include "support/rows.h"

#include "backend/harness.h"
#include "backend/layers.h"

namespace foveal::test {
namespace {

/// Rounding queries and keys moves each logit as a layer moves its result, and weights and values are rounded again.
Accuracy attention_accuracy(int64_t depth, int64_t keys) { return sums(depth + keys, 2); }

void attention_of_every_build(Cases& cases) {
  ir::Builder& build = cases.build;
  struct Size {
    int64_t images, heads, queries, keys, depth, columns;
  };
  for (const auto [images, heads, queries, keys, depth, columns] :
       {Size{1, 3, 50, 197, 64, 64}, Size{2, 2, 1, 130, 32, 72}, Size{1, 1, 37, 17, 5, 11}}) {
    cases.begin(fmt::format("attention of {} queries to {} keys of depth {}", queries, keys, depth));
    const ValueId asked = cases.input({images, heads, queries, depth});
    const ValueId weights = attention_weights(build, asked, cases.input({images, heads, keys, depth}));
    cases.expect(matrix_product(build, weights, cases.input({images, 1, keys, columns})),
                 attention_accuracy(depth, keys));
  }

  cases.begin("attention with a mask that hides all the first keys, and from one query all keys");
  Tensor mask = cases.random.reals({20, 100}, -1, 1);
  for (int64_t i = 0; i < mask.size(); ++i) {
    if (i % 100 < 70 || i / 100 == 3) mask.set_real(i, -INFINITY);
  }
  const ValueId asked = cases.input({2, 2, 20, 24});
  const ValueId keys = cases.input({2, 2, 100, 24});
  const ValueId weights = cases.each(attention_weights(build, asked, keys, cases.input(mask)), [](const Expr& x) {
    return select(ir::apply(Fn::less_equal, {x, ir::real(INFINITY)}), x, ir::real(0));
  });
  cases.expect(matrix_product(build, weights, cases.input({2, 2, 100, 8})), attention_accuracy(24, 100));

  for (const int64_t depth : {16, 6}) {
    Layers layers(cases, "attention between layers");
    const ValueId mixed = self_attention(build, layers.conv(cases.input({2, 8, 7, 9}), 6 * depth, square(1)), 2);
    layers.expect(layers.conv(layers.conv(mixed, 16, square(1)), 8, square(1)));
  }
}

TEST_P(Convolution, Attention) { check(attention_of_every_build); }

void rows_of_every_build(Cases& cases) {
  for (const Shape& shape : {Shape{5, 768, 1}, Shape{3, 4100, 1}, Shape{2, 21, 45}}) {
    cases.begin("softmax of a normalisation of " + to_string(shape));
    const ValueId normal = standardised(cases.build, cases.input(shape), 1);
    cases.expect(softmax(cases.build, normal, 1), roundings(32 + 8 * std::sqrt(shape[1])));
  }
  Layers layers(cases, "a normalisation of the channels between layers");
  const ValueId normal = standardised(cases.build, layers.conv(cases.input({2, 8, 5, 7}), 96, square(3)), 1);
  layers.expect(layers.conv(cases.combine(Fn::mul, normal, cases.input({96, 1, 1})), 8, square(1)));
}

TEST_P(Backend, RowsWithSeveralStatistics) { check(rows_of_every_build); }

TEST_P(Backend, HeavyEveryCandidateForRows) {
  check_rivals(attention_of_every_build, 12);
  check_rivals(rows_of_every_build, 6);
}

TEST_P(Backend, TopKOrdersTiesByPositionAndNanFirst) {
  check([](Cases& cases) {
    for (const auto [rows, length, count] :
         {std::array<int64_t, 3>{3, 1000, 5}, {1, 8400, 300}, {2, 7, 7}, {2, 1, 1}, {1, 33000, 600}, {1, 4500, 4200}}) {
      cases.begin(fmt::format("the best {} of {}", count, length));
      Tensor data = count % 2 == 0 ? cases.random.integers(DType::f32, {rows, length}, -40, 40)
                                   : cases.random.reals({rows, length}, -3, 3);
      for (const float special : {NAN, -NAN, INFINITY, -INFINITY, -0.0F}) {
        data.set_real(cases.random.integer(0, data.size() - 1), special);
      }
      cases.expect(cases.build.top_k(cases.input(data), count), kExact);
    }
  });
}

/// With some periods, the best all fall to a few of a GPU's threads.
TEST_P(Backend, TopKFindsTheBestWhereverTheyCrowd) {
  check([](Cases& cases) {
    const std::array<int64_t, 4> periods = {80, 1023, 1024, 24000};
    for (const int64_t length : {24000, 40000}) {
      cases.begin(fmt::format("the best 300 of {}", length));
      Tensor data = cases.random.reals({std::ssize(periods), length}, 0, 1);
      for (int64_t i = 0; i < data.size(); ++i) {
        const int64_t period = periods[static_cast<size_t>(i / length)];
        if (i % length % period <= period / 80) data.set_real(i, data.real_at(i) + 1);
      }
      cases.expect(cases.build.top_k(cases.input(data), 300), kExact);
    }
  });
}

TEST_P(Backend, FewResultsOfManyTerms) {
  check([](Cases& cases) {
    for (const Shape& shape : {Shape{2, 5, 64, 96}, Shape{1, 3, 67, 71}}) {
      cases.begin("global pools of " + to_string(shape));
      const int64_t terms = shape[2] * shape[3];
      const ValueId x = cases.input(shape);
      const auto pool = [&](ir::Reducer reducer) {
        return cases.build.reduce(reducer, DType::f32, {shape[0], shape[1]}, {shape[2], shape[3]},
                                  [&](const Index& at, const Index& j) {
                                    return cases.build.load(x, {at[0], at[1], j[0], j[1]});
                                  });
      };
      cases.expect(scaled(cases.build, pool(ir::Reducer::sum), 1 / std::sqrt(terms)), sums(terms));
      cases.expect(pool(ir::Reducer::min), kExact);
    }
  });
}

}  // namespace
}  // namespace foveal::test
