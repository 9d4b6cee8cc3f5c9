#include "support/random.h"

namespace foveal::test {

uint64_t Random::bits() {  // SplitMix64
  uint64_t mixed = state_ += 0x9e3779b97f4a7c15U;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
  return mixed ^ (mixed >> 31);
}

int64_t Random::integer(int64_t low, int64_t high) {
  const uint64_t count = static_cast<uint64_t>(high) - static_cast<uint64_t>(low) + 1;  // 0 stands for 2^64
  return static_cast<int64_t>(static_cast<uint64_t>(low) + (count == 0 ? bits() : bits() % count));
}

float Random::real(float low, float high) { return low + (high - low) * static_cast<float>(bits() >> 40) * 0x1p-24F; }

int64_t Random::pick(std::initializer_list<int64_t> choices) { return choices.begin()[bits() % choices.size()]; }

Tensor Random::reals(Shape shape, float low, float high, DType dtype) {
  Tensor tensor(dtype, std::move(shape));
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_real(i, real(low, high));
  return tensor;
}

Tensor Random::integers(DType dtype, Shape shape, int64_t low, int64_t high) {
  Tensor tensor(dtype, std::move(shape));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (is_real(dtype)) {
      tensor.set_real(i, static_cast<float>(integer(low, high)));
    } else {
      tensor.set_integer(i, integer(low, high));
    }
  }
  return tensor;
}

}  // namespace foveal::test
