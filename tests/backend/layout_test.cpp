// Maps that move data: broadcasts, views, joins, padding and gathers. All of them are exact.
#include <numeric>

#include "backend/harness.h"

namespace foveal::test {
namespace {

using ir::integer;
using ir::real;

Shape random_shape(Random& random, int64_t rank) {
  Shape shape;
  while (std::ssize(shape) < rank) shape.push_back(random.pick({1, 2, 3, 4, 5, 8, rank < 4 ? 67 : 9}));
  return shape;
}

ValueId random_view(Cases& cases, ValueId id) {
  Random& random = cases.random;
  Shape shape = cases.build.shape(id);
  const auto axis = static_cast<size_t>(random.integer(0, std::ssize(shape) - 1));
  switch (random.integer(0, 3)) {
    case 0: {
      std::vector<int> order(shape.size());
      std::iota(order.begin(), order.end(), 0);
      for (size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random.bits() % i]);
      id = cases.build.transpose(id, order);
      cases.note("transpose");
      break;
    }
    case 1: {
      const int64_t step = random.pick({1, 1, 2, -1});
      const int64_t skipped = random.integer(0, shape[axis] / 3);
      id = cases.build.slice(id, static_cast<int>(axis), step > 0 ? skipped : shape[axis] - 1 - skipped,
                             ceil_div(shape[axis] - skipped, std::abs(step)), step);
      cases.note(fmt::format("slice of axis {} by {}", axis, step));
      break;
    }
    case 2:
      std::swap(shape[axis], shape.back());
      id = cases.build.reshape(id, shape);
      cases.note("reshape");
      break;
    default:
      id = cases.build.concat({id, cases.input(shape), id}, static_cast<int>(axis));
      cases.note(fmt::format("concat on axis {}", axis));
  }
  return id;
}

TEST_P(Backend, Broadcasts) {
  check([](Cases& cases) {
    for (int64_t i = 0; i < 12; ++i) {
      const Shape whole = random_shape(cases.random, i / 2);
      Shape part(whole.begin() + cases.random.integer(0, std::ssize(whole) / 2), whole.end());
      for (int64_t& extent : part) extent = cases.random.one_in(2) ? 1 : extent;
      cases.begin(fmt::format("{} less {}", to_string(part), to_string(whole)));
      const ValueId left = i % 2 == 0 ? cases.input(part) : cases.build.constant(cases.random.reals(part, -1, 1));
      cases.expect(cases.combine(Fn::sub, left, cases.input(whole)), kExact);
    }
  });
}

TEST_P(Backend, ChainsOfViews) {
  check([](Cases& cases) {
    for (int i = 0; i < 12; ++i) {
      const Shape shape = random_shape(cases.random, 2 + i % 4);
      cases.begin(to_string(shape));
      ValueId x = cases.input(shape);
      for (int step = 0; step < 4; ++step) {
        x = random_view(cases, x);
        if (cases.random.one_in(3)) x = cases.each(x, [](const Expr& value) { return value * real(-2); });
      }
      cases.expect(x, kExact);
    }
  });
}

TEST_P(Backend, OutputsThatNeedNoArithmetic) {
  check([](Cases& cases) {
    ir::Builder& build = cases.build;
    cases.begin("an input, a constant, one value twice, overlapping parts, and nothing");
    cases.input(Shape{4});  // read by nothing
    const ValueId input = cases.input({3, 7});
    const ValueId constant = build.constant(cases.random.integers(DType::i64, {5}, -9, 9));
    const ValueId squared = cases.combine(Fn::mul, input, input);
    for (const ValueId id : {input, constant, squared, squared, build.slice(squared, 0, 1, 2),
                             build.reshape(squared, {21}), build.slice(input, 1, 0, 0),
                             build.concat({squared, input, build.constant(cases.random.reals({3, 2}, 0, 1))}, 1)}) {
      cases.expect(id, kExact);
    }
  });
}

TEST_P(Backend, PaddingAndTiling) {
  check([](Cases& cases) {
    ir::Builder& build = cases.build;
    const ValueId x = cases.input({3, 9, 21});
    const auto expect = [&](const char* name, const ir::Builder::Body& body) {
      cases.begin(name);
      cases.expect(build.map(DType::f32, {3, 13, 40}, body), kExact);
    };
    const auto clamp = [](const Expr& at, int64_t extent) { return min(max(at, integer(0)), integer(extent - 1)); };
    expect("a constant border, whose loads leave the tensor", [&](const Index& at) {
      const Expr inside =
          less(integer(1), at[1]) * less(at[1], integer(11)) * less(integer(6), at[2]) * less(at[2], integer(28));
      return select(inside, build.load(x, {at[0], at[1] - 2, at[2] - 7}), real(-5));
    });
    expect("a repeated edge", [&](const Index& at) {
      return build.load(x, {at[0], clamp(at[1] - 2, 9), clamp(at[2] - 7, 21)});
    });
    expect("tiles", [&](const Index& at) { return build.load(x, {at[0], floor_mod(at[1], 9), floor_mod(at[2], 21)}); });
    expect("nearest neighbours by a real scale", [&](const Index& at) {
      const Expr column = ir::apply(Fn::to_integer, {ir::apply(Fn::to_real, {at[2]}) * real(0.525F)});
      return build.load(x, {at[0], floor_div(at[1] * 9, 13), column});
    });
  });
}

/// Large enough for a GPU to move whole vectors, of which some lie outside the tensor and some only partly so.
TEST_P(Backend, PaddingAndStackingOfVectors) {
  check([](Cases& cases) {
    ir::Builder& build = cases.build;
    const Shape shape = {2200, 64};
    for (const DType dtype : {DType::f32, DType::u8}) {
      const ValueId x = cases.input(cases.random.integers(dtype, shape, 1, 200));
      const auto shifted = [&](int64_t rows, int64_t columns) {
        return build.map(dtype, shape, [&](const Index& at) {
          const Index from = {at[0] + rows, at[1] + columns};
          const Expr inside = less(integer(-1), from[0]) * less(from[0], integer(shape[0])) *
                              less(integer(-1), from[1]) * less(from[1], integer(shape[1]));
          return select(inside, build.load(x, from), is_real(dtype) ? real(0) : integer(0));
        });
      };
      for (const int64_t columns : {-8, -4, 3, 4}) {
        cases.begin(fmt::format("{} shifted by {}", name_of(dtype), columns));
        cases.expect(shifted(0, columns), kExact);
      }
      cases.begin(fmt::format("three taps of {}", name_of(dtype)));
      cases.expect(build.concat({shifted(-1, 0), shifted(0, 0), shifted(1, 0)}, 1), kExact);
    }
  });
}

TEST_P(Backend, GathersSurviveAnyIndex) {
  check([](Cases& cases) {
    ir::Builder& build = cases.build;
    for (const DType dtype : {DType::i64, DType::i32}) {
      for (const size_t axis : {0U, 1U}) {
        cases.begin(fmt::format("gather on axis {} by {}", axis, name_of(dtype)));
        const int64_t largest = dtype == DType::i64 ? INT64_MAX : INT32_MAX;
        Tensor positions = cases.random.integers(dtype, {45}, -3, 22);
        int64_t place = 0;
        for (const int64_t wild : {largest, -largest - 1, largest / 4 + 1, int64_t{1} << 24, int64_t{-100000}}) {
          positions.set_integer(place += 8, wild);
        }
        const ValueId indices = cases.input(positions);
        const ValueId table = axis == 0 ? cases.input({20, 20}) : build.constant(cases.random.reals({20, 20}, -1, 1));
        const auto gather = [&](const Index& at) {
          Index from = {at[1], at[1]};
          from[axis] = build.load(indices, {at[0]});
          // The load is outside any select that could skip it. Its value is free, so it is made finite and then zero.
          const Expr value = build.load(table, from);
          const Expr finite = select(less(ir::apply(Fn::abs, {value}), real(2)), value, real(0));
          return finite * ir::apply(Fn::to_real, {less(integer(-1), from[axis]) * less(from[axis], integer(20))});
        };
        cases.expect(build.map(DType::f32, {45, 20}, gather), kExact);
      }
    }
  });
}

TEST_P(Backend, HeavyTransposeOfManyBlocks) {
  check([](Cases& cases) {
    cases.begin("channels last to first");
    cases.expect(cases.build.transpose(cases.input({2, 53, 61, 35}), {0, 3, 1, 2}), kExact);
  });
}

}  // namespace
}  // namespace foveal::test
