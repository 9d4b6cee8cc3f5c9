#pragma once

#include <fmt/core.h>

#include "backend/cuda/codegen/expression_writer.h"
#include "backend/cuda/kernel.h"

namespace foveal::backend::cuda {

/// What a generated Body (see kernels/common.cuh) computes and where it stores it.
struct BodySpec {
  ir::ValueId output = -1;
  ir::Index at;    ///< the output's index, in the kernel's own loop variables
  ir::Expr value;  ///< in the same variables
  int width = 1;
  int lane_axis = -1;  ///< the loop variable that runs through a vector
  bool allows_infinity = true;
};

/// Builds a kernel's source: a struct P of constants, the Bodies, and an entry point that hands them to a template.
class Source {
 public:
  Source(const ir::Plan& plan, const ir::Op& op) : plan_(plan), tensors_(plan.tensors_of(op)) {}

  void set(std::string_view name, int64_t value);
  void set_flag(std::string_view name, bool value);
  /// Any other member of P.
  void declare(std::string_view declaration);
  /// The value's place among the kernel's tensors.
  int slot_of(ir::ValueId id) const;
  void set_slot(std::string_view name, ir::ValueId id) { set(name, slot_of(id)); }
  /// Declares `Index` as the narrowest type that counts to `largest`.
  void set_index_type(int64_t largest);

  void add_body(std::string_view name, const BodySpec& spec);
  /// A Body that stores nothing, with further `members`.
  void add_vector_term(std::string_view name, const BodySpec& spec, std::string_view members);
  /// A struct with a function `value(tensors, at, result)`, and `members`.
  void add_term(std::string_view name, const ir::Expr& value, std::string_view members, bool is_rounded = false);

  struct Entry {
    std::string_view header;  ///< in kernels/
    std::string_view call;    ///< the template with its arguments, but for the tensors' type
    int threads = 0;
    std::string_view payload;  ///< the type of a further argument, if there is one
    /// Unless told that one block to a multiprocessor is enough, the compiler saves registers for more, and so issues
    /// loads one after another. A kernel whose time is latency needs them all in flight.
    bool spends_registers = false;
  };
  /// The kernel with its source, threads and tensors.
  Kernel finish(const Entry& entry) const;

 private:
  std::string computing_members(const BodySpec& spec, bool is_rounded);
  std::string scalar_load(ExpressionWriter& writer, const ir::Expr& load);

  const ir::Plan& plan_;
  std::vector<ir::ValueId> tensors_;
  std::string constants_;
  std::string structs_;
};

std::string_view type_of(DType dtype);
/// Whether `width` elements that start `stride` times any number from a value's first can move as a vector.
bool is_aligned(const ir::Plan& plan, ir::ValueId id, int64_t stride, int width);
/// How many loads of `body`, which has `rank` loop variables, move by at most one element with the variable `axis`.
int coalesced_loads(const ir::Plan& plan, const ir::Expr& body, size_t axis, size_t rank);
/// Whether each load of the value moves as a whole vector, or is the same for all of one.
bool fetches_vectors(const ir::Plan& plan, const BodySpec& spec);
/// From the outermost to the innermost.
std::vector<size_t> axes_in_memory_order(const ir::Plan& plan, ir::ValueId id);
/// The position of the element that is `flat`-th in the order that the value has in memory.
ir::Index memory_order(const ir::Plan& plan, ir::ValueId id, const ir::Expr& flat);

}  // namespace foveal::backend::cuda
