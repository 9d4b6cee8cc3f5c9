#include "backend/cpu/loops/bytecode.h"

#include <map>

#include "ir/interpreter.h"

namespace foveal::backend::cpu {
namespace {

using ir::Expr;
using ir::Fn;
using ir::Kind;

std::vector<Register> reads(const Instruction& instruction) {
  if (const auto* spread = std::get_if<op::Spread>(&instruction.op)) return {spread->from};
  if (const auto* apply = std::get_if<op::Apply>(&instruction.op)) return apply->arguments;
  if (const auto* read = std::get_if<op::Read>(&instruction.op)) return {read->from.starts};
  if (const auto* gather = std::get_if<op::Gather>(&instruction.op)) return {gather->from.starts};
  if (const auto* fold = std::get_if<op::Fold>(&instruction.op)) return {fold->from};
  return {};
}

class Compiler {
 public:
  Compiler(const ir::Plan& plan, const Routines& routines, const Nest& nest, const Blocking& blocking)
      : plan_(plan), routines_(routines), nest_(nest), blocking_(blocking) {
    code_.column_axis = blocking.column_axis;
    // Integers are the larger kind, so this has room for either.
    code_.accumulator = {registers_++, Kind::integer, of_output(), Stage::reduced};
  }

  Bytecode run(const std::vector<Wanted>& wanted, const std::vector<Expr>& stores, ScratchLayout& scratch) {
    const Variation all{blocking_.row_axis >= 0, blocking_.column_axis >= 0};
    for (const auto& [expr, per_output] : wanted)
      code_.results.push_back(spread(value(expr), per_output ? of_output() : all));
    for (const Expr& store : stores) code_.stores.push_back(access(store));
    allocate(scratch);
    for (auto& stage : code_.stages) stage.shrink_to_fit();
    return std::move(code_);
  }

 private:
  Stage stage_of(int axis) const { return axis < nest_.rank ? Stage::block : Stage::term; }
  Variation of_output() const {
    const auto has = [&](int axis) { return axis >= 0 && axis < nest_.rank; };
    return {has(blocking_.row_axis), has(blocking_.column_axis)};
  }

  /// A block's size changes where an axis ends, so whatever varies along an axis is computed inside its loop.
  Register emit(Kind kind, Variation variation, Stage stage, decltype(Instruction::op) operation) {
    if (variation.by_row) stage = std::max(stage, stage_of(blocking_.row_axis));
    if (variation.by_column) stage = std::max(stage, stage_of(blocking_.column_axis));
    const Register result{registers_++, kind, variation, stage};
    code_.stages[static_cast<size_t>(stage)].push_back({result, std::move(operation)});
    return result;
  }

  Register spread(const Register& from, Variation to) { return from.variation == to ? from : repeated(from, to); }

  Register repeated(const Register& from, Variation to) {
    const auto [entry, added] = repeats_.try_emplace({from.place, to});
    if (added) entry->second = emit(from.kind, to, from.stage, op::Spread{from});
    return entry->second;
  }

  Register apply(Fn fn, Kind kind, std::vector<Register> arguments) {
    Variation variation;
    Stage stage = Stage::task;
    for (const Register& argument : arguments) {
      variation = variation | argument.variation;
      stage = std::max(stage, argument.stage);
    }
    for (Register& argument : arguments) {
      if (argument.variation != variation)
        argument = repeated(argument, argument.variation == Variation{} ? Variation{} : variation);
    }
    const Elementwise loop = routines_.elementwise(fn, arguments.back().kind);
    return emit(kind, variation, stage, op::Apply{loop, std::move(arguments)});
  }

  /// Adds the terms that vary least first, while the sum is still small.
  Register linear(const Expr& node) {
    std::vector<std::pair<Register, int64_t>> terms;
    for (size_t i = 0; i < node->args.size(); ++i) terms.emplace_back(value(node->args[i]), node->coefficients[i]);
    std::ranges::stable_sort(terms, {},
                             [](const auto& term) { return std::pair(term.first.stage, term.first.variation); });
    Register sum = value(ir::integer(node->integer));
    for (const auto& [term, coefficient] : terms)
      sum = apply(Fn::linear, Kind::integer, {sum, term, value(ir::integer(coefficient))});
    return sum;
  }

  /// An address that holds a reduction's result can, although it does not name the columns' axis.
  bool varies_by_column(const Expr& address) { return value(address).variation.by_column; }

  TensorRows access(const Expr& load) {
    const auto id = static_cast<ir::ValueId>(load->integer);
    auto walk = along(load->args[0], blocking_.column_axis);
    if (!walk || varies_by_column(walk->rest)) walk = {load->args[0], 0};
    return {{plan_, id}, plan_.reach(id), value(walk->rest), walk->stride};
  }

  std::optional<Register> gathered(const Expr& load) {
    const auto id = static_cast<ir::ValueId>(load->integer);
    const int axis = blocking_.column_axis;
    if (plan_.graph[id].dtype != DType::f32 || along(load->args[0], axis)) return std::nullopt;
    const auto parts = separated(load->args[0], axis);
    if (!parts || varies_by_column(parts->rest)) return std::nullopt;
    op::Gather gather{{{plan_, id}, plan_.reach(id), value(parts->rest)}};
    ir::Interpreter offset_at(parts->offset, {});
    std::vector<int64_t> position(static_cast<size_t>(axis) + 1);
    for (; position.back() < parts->extent; ++position.back()) {
      gather.offsets.push_back(static_cast<int32_t>(offset_at(position).integer));
    }
    const auto [least, most] = std::ranges::minmax(gather.offsets);
    gather.range = {least, most};
    gather.offsets.resize(gather.offsets.size() + size_t{2} * kMaxLanes, least);
    const Register starts = gather.from.starts;
    return emit(Kind::real, starts.variation | Variation{false, true}, starts.stage, std::move(gather));
  }

  Register folded(const ir::RowMap::Statistic& statistic) {
    const Register terms = spread(value(statistic.term), of_output());
    const bool down = blocking_.row_axis == nest_.folded_axis;
    return emit(Kind::real, {!down && terms.variation.by_row, down}, terms.stage,
                op::Fold{terms, combiner(statistic.reducer)});
  }

  /// Arguments come first, without recursion: a long chain of fused operators would exhaust a stack of 1 MB.
  Register value(const Expr& root) {
    for (std::vector<std::pair<const Expr*, size_t>> path = {{&root, 0}}; !path.empty();) {
      const Expr& node = *path.back().first;
      const size_t next = path.back().second++;
      if (values_.contains(node.get())) {
        path.pop_back();
      } else if (node->fn != Fn::load && next < node->args.size()) {
        path.emplace_back(&node->args[next], 0);
      } else {
        values_.try_emplace(node.get(), compute(node), node);
      }
    }
    return values_.at(root.get()).first;
  }

  Register compute(const Expr& node) {
    switch (node->fn) {
      case Fn::constant: {
        const Register constant = emit(node->kind, {}, Stage::task, op::Constant{node->real, node->integer});
        return repeats_[{constant.place, {}}] = constant;
      }
      case Fn::index: {
        const auto axis = static_cast<int>(node->integer);
        return emit(Kind::integer, {axis == blocking_.row_axis, axis == blocking_.column_axis}, stage_of(axis),
                    op::Position{axis});
      }
      case Fn::accumulator:
        if (node->integer > 0) return folded(nest_.statistics[static_cast<size_t>(node->integer - 1)]);
        return {code_.accumulator.place, node->kind, of_output(), Stage::reduced};
      case Fn::load: {
        if (const auto result = gathered(node)) return *result;
        const TensorRows from = access(node);
        return emit(node->kind, from.starts.variation | Variation{false, from.stride != 0}, from.starts.stage,
                    op::Read{from});
      }
      case Fn::linear: return linear(node);
      default: {
        std::vector<Register> arguments;
        for (const Expr& arg : node->args) arguments.push_back(value(arg));
        return apply(node->fn, node->kind, std::move(arguments));
      }
    }
  }

  int64_t bytes_of(const Register& value) const {
    const int64_t count =
        (value.variation.by_row ? blocking_.rows : 1) * (value.variation.by_column ? blocking_.columns : 1);
    return (round_up(count, kMaxLanes) + kMaxLanes) * (value.kind == Kind::real ? 4 : 8);
  }

  /// Memory is reused after a value's last reader, unless that is in an inner loop or is the kernel itself.
  void allocate(ScratchLayout& scratch) {
    std::vector<const Instruction*> last_reader(registers_);
    for (const auto& stage : code_.stages) {
      for (const Instruction& instruction : stage) {
        for (const Register& read : reads(instruction)) {
          last_reader[read.place] = read.stage == instruction.result.stage ? &instruction : nullptr;
        }
      }
    }
    last_reader[code_.accumulator.place] = nullptr;
    for (const Register& result : code_.results) last_reader[result.place] = nullptr;
    for (const TensorRows& store : code_.stores) last_reader[store.starts.place] = nullptr;

    code_.offsets.resize(registers_);
    code_.offsets[code_.accumulator.place] = scratch.reserve<std::byte>(bytes_of(code_.accumulator)).offset;
    for (const auto& stage : code_.stages) {
      // A stage runs again while later stages' values are in use, so each has free lists of its own.
      std::map<int64_t, std::vector<int64_t>> unused;
      for (const Instruction& instruction : stage) {
        auto& offsets = unused[bytes_of(instruction.result)];
        if (offsets.empty()) offsets.push_back(scratch.reserve<std::byte>(bytes_of(instruction.result)).offset);
        code_.offsets[instruction.result.place] = offsets.back();
        offsets.pop_back();
        for (const Register& read : reads(instruction)) {
          if (last_reader[read.place] != &instruction) continue;
          last_reader[read.place] = nullptr;
          unused[bytes_of(read)].push_back(code_.offsets[read.place]);
        }
      }
    }
  }

  const ir::Plan& plan_;
  const Routines& routines_;
  const Nest& nest_;
  Blocking blocking_;
  Bytecode code_;
  size_t registers_ = 0;
  /// Holds each node too, so that its address is not given to another.
  std::map<const ir::Node*, std::pair<Register, Expr>> values_;
  std::map<std::pair<size_t, Variation>, Register> repeats_;
};

}  // namespace

Bytecode compile(const ir::Plan& plan, const Routines& routines, const Nest& nest, const Blocking& blocking,
                 const std::vector<Wanted>& wanted, const std::vector<Expr>& stores, ScratchLayout& scratch) {
  return Compiler(plan, routines, nest, blocking).run(wanted, stores, scratch);
}

}  // namespace foveal::backend::cpu
