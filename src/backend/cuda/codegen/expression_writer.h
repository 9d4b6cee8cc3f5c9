#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/expr.h"

namespace foveal::backend::cuda {

/// Writes expressions as C++ statements. Only numbers and names of its own reach the text, never a model's names.
/// Loop variable i is `at[i]`, or `e` for `lane_axis`; the accumulator is `result`, and statistic k `result[k]`.
class ExpressionWriter {
 public:
  /// Gives the text of a load. It may call `write` for the address.
  using LoadWriter = std::function<std::string(ExpressionWriter&, const ir::Expr& load)>;

  /// `coarse` allows approximations that FP16 cannot tell from the exact result.
  ExpressionWriter(int lane_axis, bool coarse, LoadWriter write_load)
      : lane_axis_(lane_axis), coarse_(coarse), write_load_(std::move(write_load)) {}

  /// Adds the statements that `expr` needs, and returns a name or literal for its value.
  std::string write(const ir::Expr& expr);
  /// A function's body that returns `expr`.
  std::string returning(const ir::Expr& expr);
  const std::string& statements() const { return text_; }

 private:
  std::string compute(const ir::Expr& expr);
  std::string compute_linear(const ir::Expr& expr);
  std::string compute_integer(const ir::Expr& expr, const std::string& a, const std::string& b) const;
  void write_chain_below(const ir::Expr& expr);
  std::string write_branches(const ir::Expr& select);
  void add_line(const std::string& line);

  int lane_axis_;
  bool coarse_;
  LoadWriter write_load_;
  std::unordered_map<const ir::Node*, std::string> names_;
  std::vector<ir::Expr> named_;  ///< in order, so that a branch can forget its own
  int next_name_ = 0;
  size_t depth_ = 2;
  std::string text_;
};

/// "float", or the narrower of "int" and "long long" that holds the expression's range.
std::string_view type_of(const ir::Expr& expr);
std::string literal(float value);
/// The loads that are evaluated whichever way the selects go, and those that at most `most_selects` do nothing but
/// choose among, as in padding.
std::vector<ir::Expr> early_loads(const ir::Expr& root, int most_selects);

}  // namespace foveal::backend::cuda
