#pragma once

#include "backend/cpu/loops/interpreter.h"

namespace foveal::backend::cpu {

/// Walks an output block by block, in the order that it lies in memory. By itself it is a Map or a RowMap.
class LoopKernel : public Kernel {
 public:
  /// With `interpret_body`, the nest's body is compiled too, as the second of the results.
  LoopKernel(const ir::Plan& plan, Nest nest, const Blocking& blocking, const Routines& routines, bool interpret_body);

  std::string name() const override { return (nest_.folded_axis < 0 ? "map, " : "row map, ") + blocks_name(); }
  void run(const Workspace& workspace) const final;

 protected:
  /// One thread's state.
  struct Walker {
    const Workspace& workspace;
    std::byte* own;
    int64_t* position;
    Interpreter interpreter;
  };

  /// Computes and stores a block, after the instructions that depend only on where it is.
  virtual void run_block(Walker& walker) const;
  /// How much of `axis` a block of `step` covers from where the walker is.
  int64_t covered(const Walker& walker, int axis, int64_t step) const {
    return axis < 0 ? 1 : std::min(step, nest_.extent(axis) - walker.position[axis]);
  }
  /// Moves to the next block, with the first of `axes` fastest. Returns false, at the start again, after the last.
  bool advance(Walker& walker, std::span<const int> axes) const;
  std::string blocks_name() const { return fmt::format("blocks of {}x{}", blocking_.rows, blocking_.columns); }

  Nest nest_;
  Blocking blocking_;
  const Routines& routines_;
  Bytecode code_;

 private:
  std::vector<int> order_;  ///< the output's axes, fastest first
  int64_t blocks_ = 1;
  int64_t block_cost_ = 0;
  Slot<int64_t> position_;
};

std::unique_ptr<Kernel> make_map(const ir::Plan& plan, const ir::Op& op, const Machine& machine);
std::unique_ptr<Kernel> make_reduce(const ir::Plan& plan, const ir::Op& op, const Machine& machine);
/// Null unless the nest sums products of something that varies by row and something that varies by column.
std::unique_ptr<Kernel> make_matrix_product(const ir::Plan& plan, const Nest& nest, const Machine& machine);

}  // namespace foveal::backend::cpu
