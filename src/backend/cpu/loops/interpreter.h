#pragma once

#include "backend/cpu/loops/bytecode.h"

namespace foveal::backend::cpu {

/// Runs bytecode in one thread's scratch memory.
class Interpreter {
 public:
  /// `position` has an entry per axis: the block's first row and column, and the other axes' loop variables.
  Interpreter(const Bytecode& code, const Routines& routines, const Workspace& workspace, std::byte* own,
              const int64_t* position)
      : code_(code), routines_(routines), workspace_(workspace), own_(own), position_(position) {}

  void resize(int64_t rows, int64_t columns) {
    rows_ = rows;
    columns_ = columns;
  }
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  int64_t count(const Register& value) const { return rows_of(value) * columns_of(value); }

  template <class T>
  T* data(const Register& value) const {
    return reinterpret_cast<T*>(own_ + code_.offsets[value.place]);
  }

  void run(Stage stage) const;
  /// `values` holds floats or int64_t, as suits the tensor, for each of the block's outputs.
  void write(const TensorRows& to, const void* values) const;

 private:
  int64_t rows_of(const Register& value) const { return value.variation.by_row ? rows_ : 1; }
  int64_t columns_of(const Register& value) const { return value.variation.by_column ? columns_ : 1; }
  /// Where the block's first column is, from a row's start.
  int64_t first_column(const TensorRows& access) const;
  Rows rows_of(const TensorRows& access) const;

  void execute(const op::Constant& constant, const Register& result) const;
  void execute(const op::Position& position, const Register& result) const;
  void execute(const op::Spread& spread, const Register& result) const;
  void execute(const op::Apply& apply, const Register& result) const;
  void execute(const op::Read& read, const Register& result) const;
  void execute(const op::Fold& fold, const Register& result) const;
  void execute(const op::Gather& gather, const Register& result) const;

  const Bytecode& code_;
  const Routines& routines_;
  const Workspace& workspace_;
  std::byte* own_;
  const int64_t* position_;
  int64_t rows_ = 1;
  int64_t columns_ = 1;
};

}  // namespace foveal::backend::cpu
