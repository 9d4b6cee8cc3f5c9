// Every function of an expression, on ordinary and special values, and every element type.
#include <array>
#include <limits>

#include "backend/harness.h"

namespace foveal::test {
namespace {

using ir::integer;
using ir::real;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr std::array kSpecialReals = {0.0F, -0.0F, 1.0F,   -1.0F,   0.5F,  -0.5F,     1.5F,       2.5F,
                                      2.0F, -3.0F, 100.0F, -100.0F, 1e-6F, kInfinity, -kInfinity, kNan};
constexpr std::array<int64_t, 11> kSpecialIntegers = {0,         1,         -1,        2,         -7,       INT32_MAX,
                                                      INT32_MIN, 1LL << 32, 1LL << 53, INT64_MAX, INT64_MIN};
constexpr int64_t kCount = 1003;  // leaves a tail after vectors of any width

/// Two inputs of random values that begin with every pair of the special ones.
template <class T, size_t N>
std::array<ValueId, 2> operands(Cases& cases, Tensor first, Tensor second, const std::array<T, N>& special) {
  for (size_t i = 0; i < N * N; ++i) {
    first.as<T>()[i] = special[i / N];
    second.as<T>()[i] = special[i % N];
  }
  return {cases.input(first), cases.input(second)};
}

void expect_function(Cases& cases, Fn fn, std::span<const ValueId> arguments, DType result, Accuracy accuracy) {
  cases.begin(fmt::format("{} of {}", name_of(fn), name_of(cases.build.dtype(arguments[0]))));
  const auto body = [&](const Index& at) {
    std::vector<Expr> loads;
    for (const ValueId id : arguments) loads.push_back(cases.build.load(id, at));
    return ir::apply(fn, loads);
  };
  cases.expect_with_nans(cases.build.map(result, {kCount}, body), accuracy);
}

TEST_P(Backend, FunctionsOfReals) {
  check([](Cases& cases) {
    const Tensor first = cases.random.reals({kCount}, -12, 12);
    const auto two = operands(cases, first, cases.random.reals({kCount}, -4, 4), kSpecialReals);
    const std::span one(two.data(), 1);
    for (const Fn fn : {Fn::add, Fn::sub, Fn::mul, Fn::div, Fn::fmod, Fn::min, Fn::max}) {
      expect_function(cases, fn, two, DType::f32, kExact);
    }
    for (const Fn fn : {Fn::less, Fn::less_equal, Fn::equal}) expect_function(cases, fn, two, DType::boolean, kExact);
    for (const Fn fn : {Fn::abs, Fn::sqrt, Fn::floor, Fn::ceil, Fn::round}) {
      expect_function(cases, fn, one, DType::f32, kExact);
    }
    // Vector maths libraries promise four units in the last place, which is eight roundings.
    for (const Fn fn : {Fn::exp, Fn::log, Fn::tanh}) expect_function(cases, fn, one, DType::f32, roundings(8));
    for (const Fn fn : {Fn::erf, Fn::sin, Fn::cos}) expect_function(cases, fn, one, DType::f32, roundings(8, 1));
    // Rounding an exponent of x costs its power |x| roundings.
    expect_function(cases, Fn::sigmoid, one, DType::f32, roundings(8 + 12));
    expect_function(cases, Fn::pow, two, DType::f32, roundings(8 + 24));
    expect_function(cases, Fn::to_integer, one, DType::i64, kExact);

    cases.begin("to_integer beyond 32 and 64 bits");
    const auto scaled = [&](const Index& at) {
      const Expr scale = select(less(floor_mod(at[0], 2), integer(1)), real(0x1p33F), real(0x1p61F));
      return ir::apply(Fn::to_integer, {cases.build.load(two[0], at) * scale});
    };
    cases.expect(cases.build.map(DType::i64, {kCount}, scaled), kExact);
  });
}

TEST_P(Backend, FunctionsOfIntegers) {
  check([](Cases& cases) {
    ir::Builder& build = cases.build;
    const Tensor first = cases.random.integers(DType::i64, {kCount}, -(1LL << 40), 1LL << 40);
    const auto two = operands(cases, first, cases.random.integers(DType::i64, {kCount}, -9, 9), kSpecialIntegers);
    for (const Fn fn : {Fn::floor_div, Fn::floor_mod, Fn::mul, Fn::div, Fn::min, Fn::max}) {
      expect_function(cases, fn, two, DType::i64, kExact);
    }
    for (const Fn fn : {Fn::less, Fn::less_equal, Fn::equal}) expect_function(cases, fn, two, DType::boolean, kExact);
    expect_function(cases, Fn::to_real, std::span(two.data(), 1), DType::f32, kExact);
    expect_function(cases, Fn::select, std::array{two[1], two[0], two[1]}, DType::i64, kExact);

    cases.begin("a sum that wraps");
    const auto sum = [&](const Index& at) { return build.load(two[0], at) * 3 - build.load(two[1], at) + at[0] + 5; };
    cases.expect(build.map(DType::i64, {kCount}, sum), kExact);

    cases.begin("division of a negative index by constants");
    const auto divided = [](const Index& at) {
      return floor_div(at[0] - 500, 7) * 100 + floor_mod(at[0] - 500, 16) + (at[0] - 500) / integer(8);
    };
    const auto shifted = [&](const Index& at) { return divided(at) + build.load(two[1], at); };
    cases.expect(build.map(DType::i64, {kCount}, shifted), kExact);

    cases.begin("products of int32 that need 64 bits");
    const ValueId narrow = cases.input(cases.random.integers(DType::i32, {kCount}, INT32_MIN, INT32_MAX));
    expect_function(cases, Fn::mul, std::array{narrow, narrow}, DType::i64, kExact);
  });
}

TEST_P(Backend, LoadsAndStoresOfEveryType) {
  check([](Cases& cases) {
    struct Type {
      DType dtype;
      int64_t low, high;
    };
    ir::Builder& build = cases.build;
    for (const Type& type :
         {Type{DType::f16, -2048, 2048}, Type{DType::i64, INT64_MIN, INT64_MAX}, Type{DType::i32, INT32_MIN, INT32_MAX},
          Type{DType::i8, -128, 127}, Type{DType::u8, 0, 255}, Type{DType::boolean, 0, 1}}) {
      cases.begin(fmt::format("a select between a {} input and a transposed constant", name_of(type.dtype)));
      const ValueId mask = cases.input(cases.random.integers(DType::boolean, {37}, 0, 1));
      const ValueId data = cases.input(cases.random.integers(type.dtype, {5, 37}, type.low, type.high));
      const ValueId table = build.constant(cases.random.integers(type.dtype, {37, 5}, type.low, type.high));
      const auto body = [&](const Index& at) {
        return select(build.broadcast(mask, at), build.load(data, at), build.load(table, {at[1], at[0]}));
      };
      cases.expect(build.map(type.dtype, {5, 37}, body), kExact);
    }
    for (const float limit : {60000.0F, 1e-4F}) {
      cases.begin(fmt::format("rounding to float16 below {}", limit));
      const ValueId wide = cases.input(cases.random.reals({kCount}, -limit, limit));
      cases.expect(build.map(DType::f16, {kCount}, [&](const Index& at) { return build.load(wide, at); }), kExact);
    }
  });
}

}  // namespace
}  // namespace foveal::test
