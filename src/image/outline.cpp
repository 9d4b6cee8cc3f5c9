#include "image/outline.h"

#include <algorithm>
#include <set>

namespace foveal::image {
namespace {

using Corner = std::array<int, 2>;

class Tracer {
 public:
  explicit Tracer(const Mask& mask) : mask_(mask) {
    for (const uint32_t run : mask.runs) ends_.push_back((ends_.empty() ? 0 : ends_.back()) + run);
  }

  /// Every border passes over the top of a run, or of a column in one.
  std::vector<Corner> largest() {
    for (size_t run = 1; run < ends_.size(); run += 2) {
      for (int64_t top = ends_[run - 1]; top < ends_[run]; top += mask_.height - top % mask_.height) {
        const Corner start = {static_cast<int>(top / mask_.height), static_cast<int>(top % mask_.height)};
        if (!passed_.contains(start) && !has(start[0], start[1] - 1)) follow(start);
      }
    }
    return best_;
  }

 private:
  bool has(int x, int y) const {
    if (x < 0 || x >= mask_.width || y < 0 || y >= mask_.height) return false;
    return (std::ranges::upper_bound(ends_, int64_t{x} * mask_.height + y) - ends_.begin()) % 2 == 1;
  }

  /// Walks eastwards from `start`, and on with the mask to its right. Round a hole, the area comes out negative.
  void follow(Corner start) {
    // By heading: east, south, west, north.
    static constexpr std::array<Corner, 4> kSteps = {{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
    static constexpr std::array<Corner, 4> kAheadToTheRight = {{{0, 0}, {-1, 0}, {-1, -1}, {0, -1}}};
    std::vector<Corner> corners;
    int64_t area = 0;
    Corner at = start;
    size_t heading = 0;
    const auto can_go = [&](size_t way) {
      return has(at[0] + kAheadToTheRight[way][0], at[1] + kAheadToTheRight[way][1]);
    };
    do {
      if (heading == 0) passed_.insert(at);
      area += int64_t{at[0]} * kSteps[heading][1];
      at = {at[0] + kSteps[heading][0], at[1] + kSteps[heading][1]};
      const size_t left = (heading + 3) % 4;
      const size_t next = can_go(left) ? left : (can_go(heading) ? heading : (heading + 1) % 4);
      if (next != heading) corners.push_back(at);
      heading = next;
    } while (at != start || heading != 0);
    if (area <= best_area_) return;
    best_area_ = area;
    best_ = std::move(corners);
  }

  const Mask& mask_;
  std::vector<int64_t> ends_;
  std::set<Corner> passed_;  ///< the pixels whose top edge has been walked
  std::vector<Corner> best_;
  int64_t best_area_ = 0;
};

}  // namespace

std::vector<Corner> outline_of(const Mask& mask) { return Tracer(mask).largest(); }

}  // namespace foveal::image
