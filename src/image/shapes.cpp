#include "image/shapes.h"

#include <cmath>

namespace foveal::image {

std::array<std::array<float, 2>, 4> RotatedBox::corners() const {
  const float cos = std::cos(angle);
  const float sin = std::sin(angle);
  const auto corner = [&](float along, float across) {
    return std::array{centre_x + along * cos - across * sin, centre_y + along * sin + across * cos};
  };
  return {corner(width / 2, height / 2), corner(width / 2, -height / 2), corner(-width / 2, -height / 2),
          corner(-width / 2, height / 2)};
}

int64_t Mask::area() const {
  int64_t sum = 0;
  for (size_t i = 1; i < runs.size(); i += 2) sum += runs[i];
  return sum;
}

/// From the fourth on, a run is written as its difference from the one before last. A number is in two's complement,
/// five bits to a character and the lowest first; a sixth bit says that more follow, and the character is that plus
/// '0'.
std::string Mask::counts() const {
  std::string text;
  for (size_t i = 0; i < runs.size(); ++i) {
    int64_t number = int64_t{runs[i]} - (i > 2 ? runs[i - 2] : 0);
    for (; number < -16 || number > 15; number >>= 5) text += static_cast<char>('0' + 32 + (number & 31));
    text += static_cast<char>('0' + (number & 31));
  }
  return text;
}

}  // namespace foveal::image
