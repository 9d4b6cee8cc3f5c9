#include "backend/cpu/conv/winograd_scheme.h"

#include <cmath>

namespace foveal::backend::cpu {
namespace {

using Filters = std::vector<std::vector<double>>;

/// Toom-Cook: the filter as a polynomial at each point and at infinity, over the point's Lagrange denominator.
Filters evaluated_at(const std::vector<double>& points, size_t taps) {
  Filters filters;
  for (const double point : points) {
    double denominator = 1;
    for (const double other : points) denominator *= other == point ? 1 : point - other;
    std::vector<double>& filter = filters.emplace_back();
    for (size_t tap = 0; tap < taps; ++tap) filter.push_back(std::pow(point, tap) / denominator);
  }
  filters.emplace_back(taps).back() = 1;
  return filters;
}

/// At stride 2, three taps are two filters at stride 1: the outer taps on the even inputs, the middle on the odd.
Filters two_phases(const std::vector<double>& points) {
  Filters filters;
  for (const auto& outer : evaluated_at(points, 2)) filters.push_back({outer[0], 0, outer[1]});
  filters.push_back({0, 1, 0});
  return filters;
}

}  // namespace

bool WinogradScheme::suits(const ConvProblem& problem) const {
  const auto fits = [&](const ir::Slide& slide) {
    return slide.size == taps && slide.stride == stride && slide.dilation == 1;
  };
  return problem.groups == 1 && fits(problem.window.y) && fits(problem.window.x);
}

const std::vector<WinogradScheme>& winograd_schemes() {
  static const std::vector<double> five = {0, kNearPoint, -kNearPoint, kFarPoint, -kFarPoint};
  // Never destroyed: a process may exit during a call.
  static const auto& schemes = *new std::vector<WinogradScheme>{
      {Winograd::f2k3, 2, 3, 1, evaluated_at({0, 1, -1}, 3)},   {Winograd::f4k3, 4, 3, 1, evaluated_at(five, 3)},
      {Winograd::f2k5, 2, 5, 1, evaluated_at(five, 5)},         {Winograd::f2k3s2, 2, 3, 2, two_phases({0, 1})},
      {Winograd::f4k3s2, 4, 3, 2, two_phases({0, 1, -1, 0.5})},
  };
  return schemes;
}

void transform_weights(const Routines& routines, const WinogradScheme& scheme, const Tensor& weights,
                       const Panel& panel, float* to) {
  constexpr int64_t kChannelsAtOnce = 16;
  const int64_t inputs = weights.shape()[1];
  const int64_t taps = scheme.taps;
  const int64_t area = taps * taps;
  const int64_t pitch = kChannelsAtOnce * panel.width;
  std::vector<float> square(static_cast<size_t>(area * pitch));  // [tap][channel][column]
  std::vector<float> line(static_cast<size_t>(taps * pitch));
  for (int64_t first = 0; first < inputs; first += kChannelsAtOnce) {
    const int64_t channels = std::min(kChannelsAtOnce, inputs - first);
    for (int64_t k = 0; k < panel.channels; ++k) {
      const float* from = weights.as<float>().data() + ((panel.first_channel + k) * inputs + first) * area;
      for (int64_t c = 0; c < channels; ++c) {
        for (int64_t tap = 0; tap < area; ++tap) square.data()[tap * pitch + c * panel.width + k] = *from++;
      }
    }
    float* filter = to + first * panel.width;
    for (const auto& down : scheme.filters) {
      routines.transform_taps(down, square.data(), taps * pitch, taps * pitch, line.data());
      for (const auto& across : scheme.filters) {
        routines.transform_taps(across, line.data(), pitch, channels * panel.width, filter);
        filter += inputs * panel.width;
      }
    }
  }
}

}  // namespace foveal::backend::cpu
