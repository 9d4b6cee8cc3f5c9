#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <thread>

#include "ir/interpreter.h"
#include "support/random.h"

namespace foveal::ir {
namespace {

using test::Random;
__extension__ using Wide = __int128;

/// An expression, and its value at every point as plain arithmetic gives it.
struct Sample {
  Expr expr;
  std::vector<int64_t> values;
};

Wide floored(Wide a, Wide b) { return (a - ((a % b) + b) % b) / b; }

/// Exact in 128 bits, and then wrapped.
int64_t plain(Fn fn, Wide a, Wide b) {
  switch (fn) {
    case Fn::add: return static_cast<int64_t>(a + b);
    case Fn::sub: return static_cast<int64_t>(a - b);
    case Fn::mul: return static_cast<int64_t>(a * b);
    case Fn::div: return b == 0 ? 0 : static_cast<int64_t>(a / b);
    case Fn::floor_div: return b == 0 ? 0 : static_cast<int64_t>(floored(a, b));
    case Fn::floor_mod: return b == 0 ? 0 : static_cast<int64_t>(a - floored(a, b) * b);
    case Fn::min: return static_cast<int64_t>(std::min(a, b));
    case Fn::max: return static_cast<int64_t>(std::max(a, b));
    case Fn::less: return a < b ? 1 : 0;
    case Fn::less_equal: return a <= b ? 1 : 0;
    default: return a == b ? 1 : 0;
  }
}

/// Makes expressions out of earlier ones, so that they share parts as real indices do.
class Samples {
 public:
  explicit Samples(uint64_t seed) : random_(seed) {
    const Shape shape = {random_.integer(1, 4), random_.integer(2, 6), random_.pick({2, 3, 4, 8})};
    for (int64_t flat = 0; flat < element_count(shape); ++flat) {
      points_.push_back({flat / shape[2] / shape[1], flat / shape[2] % shape[1], flat % shape[2]});
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      made_.push_back({indices(shape)[axis]});
      for (const auto& point : points_) made_.back().values.push_back(point[axis]);
    }
  }

  Sample constant(int64_t value) const { return {integer(value), std::vector(points_.size(), value)}; }
  Sample small() { return constant(random_.pick({-6, -2, -1, 0, 1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 12, 24})); }
  Sample huge() {
    return constant(random_.pick({INT64_MIN, INT64_MAX, INT32_MAX, 3LL << 59, -(1LL << 60), 1LL << 31}));
  }
  Sample earlier() { return made_[random_.bits() % made_.size()]; }

  static Sample combine(Fn fn, const Sample& a, const Sample& b) {
    Sample result{apply(fn, {a.expr, b.expr})};
    for (size_t i = 0; i < a.values.size(); ++i) result.values.push_back(plain(fn, a.values[i], b.values[i]));
    return result;
  }

  const Sample& next(bool extremes) {
    const Sample a = earlier();
    const Sample b = earlier();
    const Sample c = extremes && random_.one_in(3) ? huge() : small();
    switch (random_.integer(0, 6)) {
      case 0:
      case 1: return made_.emplace_back(combine(Fn::add, combine(Fn::mul, a, c), b));
      case 2: return made_.emplace_back(combine(random_.one_in(2) ? Fn::floor_div : Fn::floor_mod, a, c));
      case 3: return made_.emplace_back(digits(a, c));
      case 4: return made_.emplace_back(chosen(earlier(), a, b));
      default: return made_.emplace_back(combine(any_function(), a, random_.one_in(2) ? b : c));
    }
  }

  testing::AssertionResult holds(const Sample& sample) const {
    Interpreter interpreter(sample.expr, {});
    for (size_t i = 0; i < points_.size(); ++i) {
      const int64_t value = interpreter(points_[i]).integer;
      const Range range = sample.expr->range;
      if (value == sample.values[i] && value >= range.low && value <= range.high) continue;
      return testing::AssertionFailure() << fmt::format("{} in [{}, {}] gives {} at point {}, where {} is right",
                                                        to_string(sample.expr), range.low, range.high, value, i,
                                                        sample.values[i]);
    }
    return testing::AssertionSuccess();
  }

 private:
  Fn any_function() {
    constexpr std::array kFunctions = {Fn::add, Fn::sub, Fn::mul,  Fn::div,        Fn::floor_div, Fn::floor_mod,
                                       Fn::min, Fn::max, Fn::less, Fn::less_equal, Fn::equal};
    return kFunctions.at(random_.bits() % kFunctions.size());
  }

  /// Two digits of `number`, usually with the weights that join them.
  Sample digits(const Sample& number, const Sample& base) {
    Sample high = combine(Fn::floor_div, number, base);
    if (random_.one_in(2)) high = combine(Fn::floor_mod, high, small());
    high = combine(Fn::mul, high, random_.one_in(4) ? small() : base);
    return combine(Fn::add, combine(Fn::floor_mod, number, base), high);
  }

  static Sample chosen(const Sample& condition, const Sample& a, const Sample& b) {
    Sample result{select(condition.expr, a.expr, b.expr)};
    for (size_t i = 0; i < a.values.size(); ++i) result.values.push_back((condition.values[i] != 0 ? a : b).values[i]);
    return result;
  }

  Random random_;
  std::vector<std::vector<int64_t>> points_;
  std::vector<Sample> made_;
};

void check_random_expressions(bool extremes) {
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    Samples samples(seed);
    for (int i = 0; i < 25; ++i) ASSERT_TRUE(samples.holds(samples.next(extremes))) << "seed " << seed;
  }
}

TEST(Algebra, SimplifiedExpressionsKeepTheirValuesAndRanges) { check_random_expressions(false); }
TEST(Algebra, SoDoExpressionsThatWrap) { check_random_expressions(true); }

TEST(Algebra, AHugeDivisorMakesNothingWrap) {
  EXPECT_EQ(Interpreter(floor_div(index(0, 4) - 1, INT64_MAX), {})({3}).integer, 0);
}

TEST(Algebra, EqualExpressionsAreOneNode) {
  const Expr i = index(0, 5);
  const Expr j = index(1, 7);
  EXPECT_EQ(i * 7 + j, j + i * 3 + i * 4);
  EXPECT_EQ(i + j - i, j);
  EXPECT_NE(i, index(0, 6));
  EXPECT_NE(real(0.0F), real(-0.0F));
}

/// Leaves, and nodes of which a few share their deepest argument.
Expr numbered(int64_t value) {
  if (value % 4 == 0) return integer(value);
  return apply(Fn::exp, {load(static_cast<ValueId>(value / 4), DType::f32, {})}) + real(static_cast<float>(value));
}

TEST(Algebra, NodesAreStillFoundAfterOthersWereFreed) {
  Random random(1);
  std::vector<Expr> held(5000);
  for (int round = 0; round < 100'000; ++round) {
    const int64_t value = random.integer(0, std::ssize(held) - 1);
    Expr& earlier = held[static_cast<size_t>(value)];
    const Expr node = numbered(value);
    ASSERT_TRUE(!earlier || earlier == node) << value;
    earlier = random.one_in(3) ? Expr() : node;
  }
}

TEST(Algebra, ThreadsFindOneNodeWhileOthersFreeIt) {
  std::atomic<int> twins = 0;
  const auto work = [&] {
    for (int round = 0; round < 50'000; ++round) {
      const Expr node = numbered(round % 7);
      if (node != numbered(round % 7)) ++twins;
    }
  };
  { const std::array threads = {std::jthread(work), std::jthread(work), std::jthread(work)}; }
  EXPECT_EQ(twins, 0);
}

TEST(Algebra, RangesDecideWhatTheyCan) {
  const Expr i = index(0, 5);
  const Expr j = index(1, 7);
  EXPECT_EQ(floor_div(i * 7 + j, 7), i);
  EXPECT_EQ(floor_mod(i * 7 + j, 7), j);
  EXPECT_EQ(floor_div(i * 7 + j, 14), floor_div(i, 2));
  EXPECT_EQ(min(max(i, integer(0)), integer(4)), i);
  EXPECT_EQ(select(less(i, integer(5)), j, i), j);
  EXPECT_EQ((j * -2 + i)->range, (Range{-12, 4}));
}

TEST(Algebra, RealsKeepWhatNaNAndRoundingWouldChange) {
  const Expr x = accumulator();
  EXPECT_EQ(x * real(1), x);
  EXPECT_EQ((x * real(0))->fn, Fn::mul);
  EXPECT_EQ((x - x)->fn, Fn::sub);
  const auto there_and_back = [](const Expr& i) { return apply(Fn::to_integer, {apply(Fn::to_real, {i})}); };
  EXPECT_EQ(there_and_back(index(0, 1 << 24)), index(0, 1 << 24));
  EXPECT_NE(there_and_back(index(0, 1 << 25)), index(0, 1 << 25));
}

}  // namespace
}  // namespace foveal::ir
