#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "ir/intern.h"
#include "ir/portable/scalar.h"

namespace foveal::ir {

float compute(Fn fn, float a, float b) {
  switch (fn) {
    case Fn::add: return a + b;
    case Fn::sub: return a - b;
    case Fn::mul: return a * b;
    case Fn::div: return a / b;
    case Fn::pow: return std::pow(a, b);
    case Fn::fmod: return std::fmod(a, b);
    case Fn::min: return portable::minimum(a, b);
    case Fn::max: return portable::maximum(a, b);
    case Fn::less: return a < b ? 1.0F : 0.0F;
    case Fn::less_equal: return a <= b ? 1.0F : 0.0F;
    case Fn::equal: return a == b ? 1.0F : 0.0F;
    case Fn::abs: return std::fabs(a);
    case Fn::exp: return std::exp(a);
    case Fn::log: return std::log(a);
    case Fn::sqrt: return std::sqrt(a);
    case Fn::tanh: return std::tanh(a);
    case Fn::erf: return std::erf(a);
    case Fn::sigmoid: return portable::sigmoid(a);
    case Fn::sin: return std::sin(a);
    case Fn::cos: return std::cos(a);
    case Fn::floor: return std::floor(a);
    case Fn::ceil: return std::ceil(a);
    case Fn::round: return std::nearbyint(a);
    default: fail(ErrorKind::internal, "internal error: {} does not take reals", name_of(fn));
  }
}

int64_t compute(Fn fn, int64_t a, int64_t b) {
  switch (fn) {
    case Fn::floor_div: return portable::floor_div(a, b);
    case Fn::floor_mod: return portable::floor_mod(a, b);
    case Fn::add: return wrapping_add(a, b);
    case Fn::sub: return wrapping_add(a, portable::negated(b));
    case Fn::mul: return wrapping_mul(a, b);
    case Fn::div: return portable::truncating_div(a, b);
    case Fn::min: return std::min(a, b);
    case Fn::max: return std::max(a, b);
    case Fn::less: return a < b ? 1 : 0;
    case Fn::less_equal: return a <= b ? 1 : 0;
    case Fn::equal: return a == b ? 1 : 0;
    default: fail(ErrorKind::internal, "internal error: {} does not take integers", name_of(fn));
  }
}

}  // namespace foveal::ir
