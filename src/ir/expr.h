#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/types.h"

namespace foveal::ir {

/// A tensor's place in Graph::values.
using ValueId = int32_t;

/// Reals are computed in FP32, whatever they are stored as. Integers have 64 bits and wrap; truth is 0 or 1.
enum class Kind : uint8_t { real, integer };

// clang-format off
/// What a node computes. portable/scalar.h defines the arithmetic.
enum class Fn : uint8_t {
  constant,     ///< `real` or `integer`
  index,        ///< the loop variable of axis `integer`
  accumulator,  ///< in an epilogue: the result of the primitive that carries it. In a RowMap: statistic `integer` - 1
  load,         ///< value `integer` at the indices `args`. Out of bounds it gives any value, and never faults
  linear,       ///< `integer` + the sum of `coefficients[i] * args[i]`; all integer sums take this form
  floor_div, floor_mod,                      // integers; a zero divisor gives 0
  add, sub, pow, fmod,                       // reals
  mul, div, min, max,                        // either kind; integer div truncates; min and max pass NaN on
  less, less_equal, equal,                   // either kind, to truth
  abs, exp, log, sqrt, tanh, erf, sigmoid, sin, cos, floor, ceil, round,  // reals; round is half to even
  select,       ///< `args[0] != 0 ? args[1] : args[2]`
  to_real,
  to_integer,   ///< truncates and saturates; NaN gives 0
};
// clang-format on

/// Inclusive bounds of an integer expression.
struct Range {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
  bool within(int64_t least, int64_t most) const { return low >= least && high <= most; }
  bool operator==(const Range&) const = default;
};

class Expr;

struct Node {
  Fn fn = Fn::constant;
  Kind kind = Kind::real;
  float real = 0;
  int64_t integer = 0;
  std::span<const Expr> args;
  std::span<const int64_t> coefficients;
  Range range;        ///< of an integer node
  uint64_t hash = 0;  ///< of the structure: the same in every process
};

struct SharedNode : Node {
  mutable std::atomic<uint32_t> owners = 1;
  int depth = 1;
};

/// An immutable scalar expression. Nodes are simplified as they are made and then shared, so equal expressions
/// are the same pointer and common subexpressions exist once.
class Expr {
 public:
  Expr() = default;
  Expr(const Expr& other) noexcept : node_(other.node_) {
    if (node_ != nullptr) node_->owners.fetch_add(1, std::memory_order_relaxed);
  }
  Expr(Expr&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Expr& operator=(Expr other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Expr() {
    if (node_ != nullptr && node_->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) release(node_);
  }

  const SharedNode* get() const { return node_; }
  const SharedNode* operator->() const { return node_; }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Expr&) const = default;

 private:
  friend Expr intern(Node node);
  /// Takes over a share that is already counted.
  explicit Expr(const SharedNode* node) : node_(node) {}
  static void release(const SharedNode* node) noexcept;

  const SharedNode* node_ = nullptr;
};

/// A position in a tensor, an expression per axis.
using Index = std::vector<Expr>;
inline Index position_of(const Expr& load) { return {load->args.begin(), load->args.end()}; }

Expr real(float value);
Expr integer(int64_t value);
/// The loop variable of `axis`, from 0 to `extent` - 1. It is the constant 0 where the extent is 1.
Expr index(int axis, int64_t extent);
/// The loop variables of `shape`, numbered from `first_axis`.
Index indices(const Shape& shape, int first_axis = 0);
Expr accumulator(Kind kind = Kind::real);
/// In a RowMap: the row's statistic of that number.
Expr statistic(size_t number);
Expr load(ValueId value, DType dtype, const Index& at);
/// Any function from floor_div on. Operands must be of one kind: nothing converts implicitly.
Expr apply(Fn fn, std::span<const Expr> args);
inline Expr apply(Fn fn, std::initializer_list<Expr> args) { return apply(fn, std::span(args)); }

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator+(const Expr& a, int64_t b);
Expr operator-(const Expr& a, int64_t b);
Expr operator*(const Expr& a, int64_t b);
Expr floor_div(const Expr& a, int64_t b);
Expr floor_mod(const Expr& a, int64_t b);
inline Expr min(const Expr& a, const Expr& b) { return apply(Fn::min, {a, b}); }
inline Expr max(const Expr& a, const Expr& b) { return apply(Fn::max, {a, b}); }
inline Expr less(const Expr& a, const Expr& b) { return apply(Fn::less, {a, b}); }
inline Expr select(const Expr& condition, const Expr& a, const Expr& b) { return apply(Fn::select, {condition, a, b}); }

/// The sum of `at[i] * strides[i]`.
Expr dot(std::span<const Expr> at, const Strides& strides);
/// The position in `shape` of the element that is `flat`-th in row-major order.
Index unflatten(const Expr& flat, const Shape& shape);

/// `offset` + the sum of `strides[axis] * index(axis)`.
struct Affine {
  int64_t offset = 0;
  Strides strides;
};
/// The expression as an affine function of the first `rank` loop variables, if it is one.
std::optional<Affine> as_affine(const Expr& expr, size_t rank);
std::optional<int64_t> as_integer(const Expr& expr);

/// What a load, a loop variable or an accumulator says of the world outside its expression.
struct Reference {
  Fn fn = Fn::load;
  Kind kind = Kind::real;
  uint16_t rank = 0;   ///< of a load
  int32_t number = 0;  ///< the node's `integer`: a value, an axis or a statistic
  int64_t high = 0;    ///< of its range, which tells an axis's extent and a value's type

  static Reference to_value(ValueId value, DType dtype, size_t rank);
  bool operator==(const Reference&) const = default;
};

/// One for each such node, in post order. They live as long as the root, which finds them only once: every pass asks
/// what each op reads, and a large graph's nodes do not stay in the cache.
std::span<const Reference> references(const Expr& root);

/// Every distinct node, each after its arguments.
std::vector<Expr> post_order(const Expr& root);
/// The distinct load nodes, in post order.
std::vector<Expr> loads(const Expr& root);
bool uses_axis(const Expr& root, int axis);
/// The nodes on its longest way down to a leaf.
inline int depth_of(const Expr& expr) { return expr->depth; }

/// Rebuilds from the leaves up. `replace` sees each node with its new arguments and returns it, or its substitute.
Expr rewrite(const Expr& root, const std::function<Expr(const Expr&)>& replace);
/// Puts `at[axis]` in the place of each loop variable.
Expr substitute(const Expr& root, std::span<const Expr> at);

std::string_view name_of(Fn fn);

}  // namespace foveal::ir
