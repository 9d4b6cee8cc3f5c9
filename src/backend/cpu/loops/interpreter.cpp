#include "backend/cpu/loops/interpreter.h"

#include <numeric>

#include "base/half.h"

namespace foveal::backend::cpu {
namespace {

/// How an element type is stored, and how it is held in a register.
template <class StoredAs, class HeldAs>
struct Plain {
  using Stored = StoredAs;
  using Held = HeldAs;
  static Held read(Stored value) { return value; }
  static Stored write(Held value) { return static_cast<Stored>(value); }
};

struct Half {
  using Stored = uint16_t;
  using Held = float;
  static Held read(Stored value) { return half_to_float(value); }
  static Stored write(Held value) { return float_to_half(value); }
};

struct Truth : Plain<uint8_t, int64_t> {
  static Held read(Stored value) { return value != 0 ? 1 : 0; }
};

template <class Use>
void with_format(DType dtype, const Use& use) {
  switch (dtype) {
    case DType::f32: return use(Plain<float, float>());
    case DType::f16: return use(Half());
    case DType::i64: return use(Plain<int64_t, int64_t>());
    case DType::i32: return use(Plain<int32_t, int64_t>());
    case DType::i8: return use(Plain<int8_t, int64_t>());
    case DType::u8: return use(Plain<uint8_t, int64_t>());
    case DType::boolean: return use(Truth());
  }
}

/// Addresses may be anything, so they wrap rather than overflow, and a negative one counts as too large.
uint64_t address(int64_t start, int64_t offset) { return static_cast<uint64_t>(start) + static_cast<uint64_t>(offset); }

bool within_reach(const Rows& rows, int64_t reach) {
  const int64_t first = rows.offset;
  const auto last = static_cast<int64_t>(address(first, (rows.columns - 1) * rows.stride));
  uint64_t farthest = 0;
  for (const int64_t start : rows.starts) farthest = std::max({farthest, address(start, first), address(start, last)});
  return farthest < static_cast<uint64_t>(reach);
}

}  // namespace

void Interpreter::run(Stage stage) const {
  for (const Instruction& instruction : code_.stages[static_cast<size_t>(stage)]) {
    std::visit([&](const auto& operation) { execute(operation, instruction.result); }, instruction.op);
  }
}

void Interpreter::execute(const op::Constant& constant, const Register& result) const {
  if (result.kind == ir::Kind::real) {
    std::fill_n(data<float>(result), kMaxLanes, constant.real);
  } else {
    std::fill_n(data<int64_t>(result), kMaxLanes, constant.integer);
  }
}

void Interpreter::execute(const op::Position& position, const Register& result) const {
  std::iota(data<int64_t>(result), data<int64_t>(result) + count(result), position_[position.axis]);
}

void Interpreter::execute(const op::Spread& spread, const Register& result) const {
  const auto repeat = routines_.spread[static_cast<size_t>(result.kind)];
  const auto [by_row, by_column] = spread.from.variation;
  if (by_row || by_column) {
    repeat(data<void>(spread.from), by_row ? 1 : 0, by_column ? 1 : 0, rows_, columns_, data<void>(result));
  } else {
    repeat(data<void>(spread.from), 0, 0, 1, std::max<int64_t>(count(result), kMaxLanes), data<void>(result));
  }
}

void Interpreter::execute(const op::Apply& apply, const Register& result) const {
  std::array<Argument, 3> arguments;
  for (size_t i = 0; i < apply.arguments.size(); ++i) {
    const Register& argument = apply.arguments[i];
    arguments[i] = {data<void>(argument), argument.variation == result.variation ? SIZE_MAX : 0};
  }
  apply.loop(data<void>(result), arguments.data(), static_cast<size_t>(count(result)));
}

int64_t Interpreter::first_column(const TensorRows& access) const {
  if (access.stride == 0) return 0;
  return static_cast<int64_t>(static_cast<uint64_t>(position_[code_.column_axis]) *
                              static_cast<uint64_t>(access.stride));
}

Rows Interpreter::rows_of(const TensorRows& access) const {
  return {{data<int64_t>(access.starts), static_cast<size_t>(count(access.starts))},
          first_column(access),
          access.stride == 0 ? 1 : columns_,
          access.stride};
}

void Interpreter::execute(const op::Read& read, const Register& result) const {
  const TensorRows& from = read.from;
  const Rows rows = rows_of(from);
  if (from.operand.dtype == DType::f32 && rows.columns > 1 && within_reach(rows, from.reach)) {
    return routines_.read_rows(workspace_.data<float>(from.operand), rows, data<float>(result));
  }
  if (from.operand.dtype == DType::f16 && rows.stride == 1 && within_reach(rows, from.reach)) {
    auto* to = data<float>(result);
    for (const int64_t start : rows.starts) {
      routines_.widen(workspace_.data<uint16_t>(from.operand) + start + rows.offset, rows.columns, to);
      to += rows.columns;
    }
    return;
  }
  with_format(from.operand.dtype, [&]<class Format>(Format) {
    const auto* tensor = workspace_.data<typename Format::Stored>(from.operand);
    const auto reach = static_cast<uint64_t>(from.reach);
    auto* to = data<typename Format::Held>(result);
    for (const int64_t start : rows.starts) {
      for (int64_t i = 0; i < rows.columns; ++i) {
        const uint64_t at = address(start, rows.offset) + static_cast<uint64_t>(i * rows.stride);
        *to++ = at < reach ? Format::read(tensor[at]) : 0;
      }
    }
  });
}

void Interpreter::execute(const op::Fold& fold, const Register& result) const {
  const auto combine = result.variation.by_column ? routines_.fold_columns : routines_.fold_rows;
  combine(fold.fn, data<float>(fold.from), rows_, columns_, data<float>(result));
}

void Interpreter::execute(const op::Gather& gather, const Register& result) const {
  const auto* tensor = workspace_.data<float>(gather.from.operand);
  const int32_t* offsets = gather.offsets.data() + position_[code_.column_axis];
  const auto reach = static_cast<uint64_t>(gather.from.reach);
  auto* to = data<float>(result);
  for (const int64_t start : rows_of(gather.from).starts) {
    if (address(start, gather.range.low) < reach && address(start, gather.range.high) < reach) {
      routines_.gather(tensor + start, offsets, columns_, to);
    } else {
      for (int64_t i = 0; i < columns_; ++i) {
        const uint64_t at = address(start, offsets[i]);
        to[i] = at < reach ? tensor[at] : 0;
      }
    }
    to += columns_;
  }
}

void Interpreter::write(const TensorRows& to, const void* values) const {
  const Rows rows = rows_of(to);
  if (to.operand.dtype == DType::f32 && rows.columns > 1) {
    return routines_.write_rows(workspace_.data<float>(to.operand), rows, static_cast<const float*>(values));
  }
  if (to.operand.dtype == DType::f16 && rows.stride == 1) {
    const auto* from = static_cast<const float*>(values);
    for (const int64_t start : rows.starts) {
      routines_.narrow(from, rows.columns, workspace_.data<uint16_t>(to.operand) + start + rows.offset);
      from += rows.columns;
    }
    return;
  }
  with_format(to.operand.dtype, [&]<class Format>(Format) {
    auto* tensor = workspace_.data<typename Format::Stored>(to.operand) + rows.offset;
    const auto* from = static_cast<const typename Format::Held*>(values);
    for (const int64_t start : rows.starts) {
      for (int64_t i = 0; i < rows.columns; ++i) tensor[start + i * rows.stride] = Format::write(*from++);
    }
  });
}

}  // namespace foveal::backend::cpu
