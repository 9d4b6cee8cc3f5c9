#include "backend/cpu/loops/loop_kernel.h"

namespace foveal::backend::cpu {

LoopKernel::LoopKernel(const ir::Plan& plan, Nest nest, const Blocking& blocking, const Routines& routines,
                       bool interpret_body)
    : nest_(std::move(nest)), blocking_(blocking), routines_(routines), position_(own_.reserve<int64_t>(nest_.axes())) {
  std::vector<Wanted> wanted = {{nest_.result, true}};
  if (interpret_body) wanted.push_back({nest_.body, false});
  code_ = compile(plan, routines, nest_, blocking, wanted, nest_.stores, own_);

  int64_t outputs = 1;
  for (int axis = 0; axis < nest_.rank; ++axis) {
    if (nest_.extent(axis) == 1) continue;
    order_.push_back(axis);
    blocks_ *= ceil_div(nest_.extent(axis), blocking.step(axis));
    outputs *= blocking.step(axis);
  }
  std::ranges::sort(order_, {},
                    [&](int axis) { return along(nest_.stores[0]->args[0], axis).value_or(Along{}).stride; });
  block_cost_ = outputs * nest_.reduced_count() * (1 + std::ssize(nest_.statistics));
}

bool LoopKernel::advance(Walker& walker, std::span<const int> axes) const {
  for (const int axis : axes) {
    walker.position[axis] += blocking_.step(axis);
    if (walker.position[axis] < nest_.extent(axis)) return true;
    walker.position[axis] = 0;
  }
  return false;
}

void LoopKernel::run(const Workspace& workspace) const {
  share_out(workspace.team, blocks_, block_cost_, [&](Interval blocks, int seat) {
    std::byte* own = workspace.own(seat);
    Walker walker{workspace, own, position_.in(own), {code_, routines_, workspace, own, position_.in(own)}};
    std::fill_n(walker.position, nest_.axes(), 0);
    int64_t rest = blocks.first;
    for (const int axis : order_) {
      const int64_t count = ceil_div(nest_.extent(axis), blocking_.step(axis));
      walker.position[axis] = rest % count * blocking_.step(axis);
      rest /= count;
    }
    walker.interpreter.run(Stage::task);
    for (int64_t block = 0; block < blocks.size(); ++block, advance(walker, order_)) {
      walker.interpreter.resize(covered(walker, blocking_.row_axis, blocking_.rows),
                                covered(walker, blocking_.column_axis, blocking_.columns));
      walker.interpreter.run(Stage::block);
      run_block(walker);
    }
  });
}

void LoopKernel::run_block(Walker& walker) const {
  walker.interpreter.run(Stage::reduced);
  walker.interpreter.write(code_.stores.back(), walker.interpreter.data<void>(code_.results[0]));
}

std::unique_ptr<Kernel> make_map(const ir::Plan& plan, const ir::Op& op, const Machine& machine) {
  const Nest nest = make_nest(plan, op);
  const Blocking blocking = (nest.folded_axis < 0 ? choose_blocking : choose_row_blocking)(nest, machine.threads);
  return std::make_unique<LoopKernel>(plan, nest, blocking, *machine.routines, false);
}

}  // namespace foveal::backend::cpu
