// Moving and folding the interpreter's blocks.

HWY_BEFORE_NAMESPACE();
namespace foveal::backend::cpu::HWY_NAMESPACE {

/// Transposes `count` runs of four floats, `from_pitch` apart, into four dense rows that are `to_pitch` apart.
HWY_INLINE void runs_to_rows(const float* from, int64_t from_pitch, int64_t count, float* to, int64_t to_pitch) {
  int64_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::Full128<float> four;
  for (; i + 4 <= count; i += 4) {
    const auto a = hn::LoadU(four, from + i * from_pitch);
    const auto b = hn::LoadU(four, from + (i + 1) * from_pitch);
    const auto c = hn::LoadU(four, from + (i + 2) * from_pitch);
    const auto d = hn::LoadU(four, from + (i + 3) * from_pitch);
    const auto low_ac = hn::InterleaveLower(four, a, c);
    const auto low_bd = hn::InterleaveLower(four, b, d);
    const auto high_ac = hn::InterleaveUpper(four, a, c);
    const auto high_bd = hn::InterleaveUpper(four, b, d);
    hn::StoreU(hn::InterleaveLower(four, low_ac, low_bd), four, to + i);
    hn::StoreU(hn::InterleaveUpper(four, low_ac, low_bd), four, to + to_pitch + i);
    hn::StoreU(hn::InterleaveLower(four, high_ac, high_bd), four, to + 2 * to_pitch + i);
    hn::StoreU(hn::InterleaveUpper(four, high_ac, high_bd), four, to + 3 * to_pitch + i);
  }
#endif
  for (; i < count; ++i) {
    for (int64_t row = 0; row < 4; ++row) to[row * to_pitch + i] = from[i * from_pitch + row];
  }
}

/// Whether the next `count` rows begin at neighbouring elements.
HWY_INLINE bool interleaved(std::span<const int64_t> starts, size_t row, size_t count) {
  if (row + count > starts.size()) return false;
  for (size_t i = 1; i < count; ++i) {
    if (starts[row + i] != starts[row] + static_cast<int64_t>(i)) return false;
  }
  return true;
}

inline void read_rows(const float* tensor, const Rows& rows, float* block) {
  const auto [starts, offset, columns, stride] = rows;
  for (size_t row = 0; row < starts.size(); ++row, block += columns) {
    const float* from = tensor + (starts[row] + offset);
    if (stride == 1) {
      for (int64_t i = 0; i < columns; i += kLanes) store(load(from + i, columns - i), block + i);
    } else if (interleaved(starts, row, 4)) {
      runs_to_rows(from, stride, columns, block, columns);
      row += 3;
      block += 3 * columns;
    } else {
      for (int64_t i = 0; i < columns; ++i) block[i] = from[i * stride];
    }
  }
}

inline void write_rows(float* tensor, const Rows& rows, const float* block) {
  const auto [starts, offset, columns, stride] = rows;
  for (size_t row = 0; row < starts.size(); ++row, block += columns) {
    float* to = tensor + (starts[row] + offset);
    int64_t i = 0;
    if (stride == 1) {
      for (; i < columns; i += kLanes) store(load(block + i), to + i, columns - i);
    } else if (stride == 3 && interleaved(starts, row, 3)) {  // planes of colour to pixels
      for (; i + kLanes <= columns; i += kLanes) {
        hn::StoreInterleaved3(load(block + i), load(block + columns + i), load(block + 2 * columns + i), kFloats,
                              to + 3 * i);
      }
      for (; i < columns; ++i) {
        for (int64_t plane = 0; plane < 3; ++plane) to[3 * i + plane] = block[plane * columns + i];
      }
      row += 2;
      block += 2 * columns;
    } else if (interleaved(starts, row, 4)) {  // channels last to planes
      const int64_t count = interleaved(starts, row, 16) ? 16 : 4;
      for (; i + 4 <= columns; i += 4) runs_to_rows(block + i, columns, count, to + i * stride, stride);
      for (; i < columns; ++i) {
        for (int64_t j = 0; j < count; ++j) to[i * stride + j] = block[j * columns + i];
      }
      row += static_cast<size_t>(count - 1);
      block += (count - 1) * columns;
    } else {
      for (; i < columns; ++i) to[i * stride] = block[i];
    }
  }
}

inline void gather(const float* from, const int32_t* offsets, int64_t count, float* to) {
  for (int64_t i = 0; i < count; i += kLanes)
    store(hn::GatherIndex(kFloats, from, hn::LoadU(kInts, offsets + i)), to + i);
}

template <class T>
void spread(const void* from, int64_t row_step, int64_t column_step, int64_t rows, int64_t columns, void* to) {
  const hn::ScalableTag<T> tag;
  constexpr int64_t kStep = hn::MaxLanes(hn::ScalableTag<T>());
  for (int64_t row = 0; row < rows; ++row) {
    const T* source = static_cast<const T*>(from) + row * row_step;
    T* line = static_cast<T*>(to) + row * columns;
    if (column_step == 0) {
      const auto value = hn::Set(tag, *source);
      for (int64_t i = 0; i < columns; i += kStep) hn::StoreU(value, tag, line + i);
    } else {
      for (int64_t i = 0; i < columns; i += kStep) hn::StoreU(hn::LoadU(tag, source + i), tag, line + i);
    }
  }
}

template <ir::Fn kFn>
void fold_rows_by(const float* block, int64_t rows, int64_t columns, float* results) {
  const Vector neutral = all(kFn == ir::Fn::add ? 0.0F : (kFn == ir::Fn::max ? -kInfinity : kInfinity));
  for (int64_t row = 0; row < rows; ++row, block += columns) {
    Vector folded = neutral;
    for (int64_t i = 0; i < columns; i += kLanes) {
      Vector value = load(block + i);
      if (columns - i < kLanes) value = hn::IfThenElse(first_lanes(columns - i), value, neutral);
      if constexpr (kFn == ir::Fn::add) folded = value + folded;
      if constexpr (kFn == ir::Fn::max) folded = maximum(value, folded);
      if constexpr (kFn == ir::Fn::min) folded = minimum(value, folded);
    }
    if constexpr (kFn == ir::Fn::add) {
      results[row] = hn::GetLane(hn::SumOfLanes(kFloats, folded));
    } else if (hn::AllFalse(kFloats, hn::IsNaN(folded))) {
      results[row] =
          hn::GetLane(kFn == ir::Fn::max ? hn::MaxOfLanes(kFloats, folded) : hn::MinOfLanes(kFloats, folded));
    } else {
      results[row] = std::numeric_limits<float>::quiet_NaN();
    }
  }
}

inline void fold_rows(ir::Fn fn, const float* block, int64_t rows, int64_t columns, float* results) {
  if (fn == ir::Fn::add) return fold_rows_by<ir::Fn::add>(block, rows, columns, results);
  if (fn == ir::Fn::max) return fold_rows_by<ir::Fn::max>(block, rows, columns, results);
  fold_rows_by<ir::Fn::min>(block, rows, columns, results);
}

inline void fold_columns(ir::Fn fn, const float* block, int64_t rows, int64_t columns, float* results) {
  for (int64_t i = 0; i < columns; i += kLanes) {
    Vector folded = load(block + i);
    for (int64_t row = 1; row < rows; ++row) {
      const Vector value = load(block + row * columns + i);
      folded =
          fn == ir::Fn::add ? value + folded : (fn == ir::Fn::max ? maximum(value, folded) : minimum(value, folded));
    }
    store(folded, results + i);
  }
}

inline float exponentiate(float* values, int64_t count) {
  const int64_t padded = (count + kLanes - 1) / kLanes * kLanes;
  std::fill(values + count, values + padded, -kInfinity);
  // A NaN may get lost here, but not in its own power.
  Vector peaks = all(-kInfinity);
  for (int64_t i = 0; i < padded; i += kLanes) peaks = hn::Max(load(values + i), peaks);
  const Vector peak = hn::MaxOfLanes(kFloats, peaks);
  Vector total = all(0.0F);
  for (int64_t i = 0; i < padded; i += kLanes) {
    const Vector power = exp_of_negative(load(values + i) - peak);
    store(power, values + i);
    total = total + power;
  }
  return hn::GetLane(hn::SumOfLanes(kFloats, total));
}

// Highway's own conversions are exact only where they are instructions.
constexpr bool kConvertsHalves = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;
constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> kHalves;

inline void widen(const uint16_t* halves, int64_t count, float* floats) {
  int64_t i = 0;
  for (; kConvertsHalves && i + kLanes <= count; i += kLanes) {
    store(hn::PromoteTo(kFloats, hn::LoadU(kHalves, reinterpret_cast<const hwy::float16_t*>(halves + i))), floats + i);
  }
  for (; i < count; ++i) floats[i] = half_to_float(halves[i]);
}

inline void narrow(const float* floats, int64_t count, uint16_t* halves) {
  int64_t i = 0;
  for (; kConvertsHalves && i + kLanes <= count; i += kLanes) {
    hn::StoreU(hn::DemoteTo(kHalves, load(floats + i)), kHalves, reinterpret_cast<hwy::float16_t*>(halves + i));
  }
  for (; i < count; ++i) halves[i] = float_to_half(floats[i]);
}

inline void take_lead(const float* values, int64_t count, int32_t step, float* best, int32_t* steps) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vector value = load(values + i);
    const Vector leader = load(best + i);
    const auto beats = hn::Or(hn::Gt(value, leader), hn::AndNot(hn::IsNaN(leader), hn::IsNaN(value)));
    store(hn::IfThenElse(beats, value, leader), best + i);
    hn::StoreU(hn::IfThenElse(hn::RebindMask(kInts, beats), hn::Set(kInts, step), hn::LoadU(kInts, steps + i)), kInts,
               steps + i);
  }
}

inline int64_t find(const float* values, int64_t count, float value) {
  const bool nan = std::isnan(value);
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vector some = load(values + i, count - i);
    const intptr_t lane = hn::FindFirstTrue(kFloats, nan ? hn::IsNaN(some) : hn::Eq(some, all(value)));
    if (lane >= 0) return std::min<int64_t>(i + lane, count);
  }
  return count;
}

}  // namespace foveal::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
