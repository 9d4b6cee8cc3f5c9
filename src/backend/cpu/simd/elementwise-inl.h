// The functions of ir::Expr over blocks of elements.

HWY_BEFORE_NAMESPACE();
namespace foveal::backend::cpu::HWY_NAMESPACE {

using ir::Fn;

template <class T>
HWY_INLINE const T* at(const Argument& argument, size_t i) {
  return static_cast<const T*>(argument.data) + (i & argument.mask);
}

template <Fn kFn>
HWY_INLINE Vector on_vectors(Vector a, Vector b) {
  if constexpr (kFn == Fn::add) return a + b;
  if constexpr (kFn == Fn::sub) return a - b;
  if constexpr (kFn == Fn::mul) return a * b;
  if constexpr (kFn == Fn::div) return a / b;
  if constexpr (kFn == Fn::min) return minimum(a, b);
  if constexpr (kFn == Fn::max) return maximum(a, b);
  if constexpr (kFn == Fn::abs) return hn::Abs(a);
  if constexpr (kFn == Fn::exp) return exp(a);
  if constexpr (kFn == Fn::tanh) return tanh(a);
  if constexpr (kFn == Fn::erf) return erf(a);
  if constexpr (kFn == Fn::sigmoid) return sigmoid(a);
  // Highway's portable versions of these are approximate.
  constexpr bool kNative = HWY_TARGET < HWY_EMU128;
  if constexpr (kFn == Fn::sqrt && kNative) return hn::Sqrt(a);
  if constexpr (kFn == Fn::floor && kNative) return hn::Floor(a);
  if constexpr (kFn == Fn::ceil && kNative) return hn::Ceil(a);
  if constexpr (kFn == Fn::round && kNative) return hn::Round(a);

  float x[kLanes];
  float y[kLanes];
  store(a, x);
  store(b, y);
  for (int64_t i = 0; i < kLanes; ++i) {
    if constexpr (kFn == Fn::sqrt) x[i] = std::sqrt(x[i]);
    if constexpr (kFn == Fn::floor) x[i] = std::floor(x[i]);
    if constexpr (kFn == Fn::ceil) x[i] = std::ceil(x[i]);
    if constexpr (kFn == Fn::round) x[i] = std::nearbyint(x[i]);
    if constexpr (kFn == Fn::log) x[i] = std::log(x[i]);
    if constexpr (kFn == Fn::sin) x[i] = std::sin(x[i]);
    if constexpr (kFn == Fn::cos) x[i] = std::cos(x[i]);
    if constexpr (kFn == Fn::pow) x[i] = std::pow(x[i], y[i]);
    if constexpr (kFn == Fn::fmod) x[i] = std::fmod(x[i], y[i]);
  }
  return load(x);
}

template <Fn kFn, int kArity>
void real_loop(void* result, const Argument* arguments, size_t count) {
  const Argument a = arguments[0];
  const Argument b = arguments[kArity - 1];
  for (size_t i = 0; i < count; i += kLanes) {
    store(on_vectors<kFn>(load(at<float>(a, i)), load(at<float>(b, i))), static_cast<float*>(result) + i);
  }
}

template <Fn kFn, class A, class T>
HWY_INLINE auto on_scalars([[maybe_unused]] A a, [[maybe_unused]] T b, [[maybe_unused]] T c) {
  if constexpr (kFn == Fn::linear) {
    return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b) * static_cast<uint64_t>(c));
  }
  if constexpr (kFn == Fn::mul) return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  if constexpr (kFn == Fn::div) return portable::truncating_div(a, b);
  if constexpr (kFn == Fn::floor_div) return portable::floor_div(a, b);
  if constexpr (kFn == Fn::floor_mod) return portable::floor_mod(a, b);
  if constexpr (kFn == Fn::min) return a < b ? a : b;
  if constexpr (kFn == Fn::max) return a > b ? a : b;
  if constexpr (kFn == Fn::less) return int64_t{a < b};
  if constexpr (kFn == Fn::less_equal) return int64_t{a <= b};
  if constexpr (kFn == Fn::equal) return int64_t{a == b};
  if constexpr (kFn == Fn::select) return a != 0 ? b : c;
  if constexpr (kFn == Fn::to_real) return static_cast<float>(a);
  if constexpr (kFn == Fn::to_integer) return int64_t{portable::to_integer(a)};
}

/// For functions that involve integers. Whole groups have a fixed length and no aliasing, so that the compiler
/// vectorises them wherever the target has the instructions.
template <Fn kFn, int kArity, class A, class T = A>
void mixed_loop(void* result, const Argument* arguments, size_t count) {
  using Result = decltype(on_scalars<kFn>(A{}, T{}, T{}));
  for (size_t i = 0; i < count; i += kMaxLanes) {
    const A* a = at<A>(arguments[0], i);
    const T* b = at<T>(arguments[kArity > 1 ? 1 : 0], i);
    const T* c = at<T>(arguments[kArity - 1], i);
    Result* to = static_cast<Result*>(result) + i;
    if (count - i >= kMaxLanes) {
      Result group[kMaxLanes];
      for (size_t j = 0; j < kMaxLanes; ++j) group[j] = on_scalars<kFn>(a[j], b[j], c[j]);
      std::memcpy(to, group, sizeof group);
    } else {
      for (size_t j = 0; j < count - i; ++j) to[j] = on_scalars<kFn>(a[j], b[j], c[j]);
    }
  }
}

inline Elementwise elementwise(Fn fn, ir::Kind kind) {
  const bool real = kind == ir::Kind::real;
  switch (fn) {
    case Fn::linear: return mixed_loop<Fn::linear, 3, int64_t>;
    case Fn::floor_div: return mixed_loop<Fn::floor_div, 2, int64_t>;
    case Fn::floor_mod: return mixed_loop<Fn::floor_mod, 2, int64_t>;
    case Fn::add: return real_loop<Fn::add, 2>;
    case Fn::sub: return real_loop<Fn::sub, 2>;
    case Fn::pow: return real_loop<Fn::pow, 2>;
    case Fn::fmod: return real_loop<Fn::fmod, 2>;
    case Fn::mul: return real ? real_loop<Fn::mul, 2> : mixed_loop<Fn::mul, 2, int64_t>;
    case Fn::div: return real ? real_loop<Fn::div, 2> : mixed_loop<Fn::div, 2, int64_t>;
    case Fn::min: return real ? real_loop<Fn::min, 2> : mixed_loop<Fn::min, 2, int64_t>;
    case Fn::max: return real ? real_loop<Fn::max, 2> : mixed_loop<Fn::max, 2, int64_t>;
    case Fn::less: return real ? mixed_loop<Fn::less, 2, float> : mixed_loop<Fn::less, 2, int64_t>;
    case Fn::less_equal: return real ? mixed_loop<Fn::less_equal, 2, float> : mixed_loop<Fn::less_equal, 2, int64_t>;
    case Fn::equal: return real ? mixed_loop<Fn::equal, 2, float> : mixed_loop<Fn::equal, 2, int64_t>;
    case Fn::abs: return real_loop<Fn::abs, 1>;
    case Fn::exp: return real_loop<Fn::exp, 1>;
    case Fn::log: return real_loop<Fn::log, 1>;
    case Fn::sqrt: return real_loop<Fn::sqrt, 1>;
    case Fn::tanh: return real_loop<Fn::tanh, 1>;
    case Fn::erf: return real_loop<Fn::erf, 1>;
    case Fn::sigmoid: return real_loop<Fn::sigmoid, 1>;
    case Fn::sin: return real_loop<Fn::sin, 1>;
    case Fn::cos: return real_loop<Fn::cos, 1>;
    case Fn::floor: return real_loop<Fn::floor, 1>;
    case Fn::ceil: return real_loop<Fn::ceil, 1>;
    case Fn::round: return real_loop<Fn::round, 1>;
    case Fn::select: return real ? mixed_loop<Fn::select, 3, int64_t, float> : mixed_loop<Fn::select, 3, int64_t>;
    case Fn::to_real: return mixed_loop<Fn::to_real, 1, int64_t>;
    case Fn::to_integer: return mixed_loop<Fn::to_integer, 1, float>;
    case Fn::constant:
    case Fn::index:
    case Fn::accumulator:
    case Fn::load: break;
  }
  return nullptr;
}

}  // namespace foveal::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
