// The fused epilogues of convolutions. They run on sums that are still in the first-level cache rather than in
// registers, so that they need not be compiled again for each shape of tile.

HWY_BEFORE_NAMESPACE();
namespace foveal::backend::cpu::HWY_NAMESPACE {

template <Activation::Form kForm>
HWY_INLINE Vector activate(Vector x, const Activation& activation) {
  using Form = Activation::Form;
  if constexpr (kForm == Form::clamp) {
    return clamp(x, activation.low, activation.high);
  } else if constexpr (kForm == Form::leaky) {
    return hn::IfThenElse(hn::Lt(x, all(0.0F)), x * all(activation.slope), x);
  } else if constexpr (kForm == Form::sigmoid) {
    return sigmoid(x);
  } else if constexpr (kForm == Form::silu) {
    return x / sigmoid_divisor(x);
  } else if constexpr (kForm == Form::gated) {
    const Vector gate = hn::MulAdd(x, all(activation.slope), all(activation.offset));
    return x * clamp(gate, activation.low, activation.high);
  } else if constexpr (kForm == Form::gelu) {
    const Vector half = x * all(0.5F);
    return hn::MulAdd(erf(x * all(activation.slope)), half, half);
  } else {
    return x;
  }
}

template <Activation::Form kForm>
HWY_INLINE void finish_vector(const float* sums, const Destination& to, int64_t channel, int64_t count,
                              const Activation& activation) {
  Vector value = load(sums);
  if (to.before != nullptr) value = value + load(to.before + channel, count);
  value = activate<kForm>(value, activation);
  if (to.after != nullptr) value = value + load(to.after + channel, count);
  store(value, to.output + channel, count);
}

/// The arguments are copies, since stores of vectors may alias anything that the compiler cannot see.
template <Activation::Form kForm>
void finish_as(const Finish job, const Activation activation) {
  const float* sums = job.sums;
  for (const auto& [output, before, after] : job.pixels) {
    const Destination to{output, before, after};
    int64_t c = 0;
    for (; c + kLanes <= job.channels; c += kLanes) {
      finish_vector<kForm>(sums + c, to, job.first_channel + c, kLanes, activation);
    }
    if (c < job.channels) finish_vector<kForm>(sums + c, to, job.first_channel + c, job.channels - c, activation);
    sums += job.pitch;
  }
}

inline void finish(const Finish& job, const Activation& activation) {
  using Form = Activation::Form;
  switch (activation.form) {
    case Form::none: return finish_as<Form::none>(job, activation);
    case Form::clamp: return finish_as<Form::clamp>(job, activation);
    case Form::leaky: return finish_as<Form::leaky>(job, activation);
    case Form::sigmoid: return finish_as<Form::sigmoid>(job, activation);
    case Form::silu: return finish_as<Form::silu>(job, activation);
    case Form::gelu: return finish_as<Form::gelu>(job, activation);
    case Form::gated: return finish_as<Form::gated>(job, activation);
  }
}

}  // namespace foveal::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
