// Finds the boxes that may suppress a candidate, in a time that does not grow with the boxes elsewhere in the picture.
// It only spares tests of `overlaps` that must fail, so it changes no result.
#pragma once

#include "ir/portable/boxes.h"

namespace foveal::portable {

/// What a threshold demands of two boxes if one is to suppress the other. The bounds leave room for rounding.
struct Nearness {
  float reach;  ///< the radius of a box's Reach, over its size
  float ratio;  ///< of their sizes, at most

  /// At an IoU above t, two boxes share more than t of the wider one's width, and likewise of the height.
  static FOVEAL_PORTABLE Nearness of_upright(float t) { return {0.5F * (1.01F - t), 1.02F / larger(t, 1e-9F)}; }

  /// A probabilistic IoU of t needs a Bhattacharyya distance of at most -log(t (2 - t)). That distance is at least
  /// dx^2 / 4 (a.xx + b.xx), and at least log(cosh(log(r))) / 2 for a ratio r of standard deviations.
  static FOVEAL_PORTABLE Nearness of_rotated(float t) {
    if (t < 1e-4F) return {1e30F, 1e9F};
    const float distance = 0.02F - 1.05F * logf(t * (2.0F - t));
    const float cosh = expf(2.0F * distance);
    return {2.0F * sqrtf(distance), cosh + sqrtf(cosh * cosh - 1.0F)};
  }
};

/// A square round a box's centre. One box can suppress another only where their squares meet.
struct Reach {
  float x, y, radius;
};

/// The radius of a box that no bound holds for.
constexpr float kEverywhere = 2147483648.0F;

FOVEAL_PORTABLE Reach reach_around(float x, float y, float radius) {
  const float remoteness = fabsf(x) + fabsf(y);
  if (remoteness + radius < 1e9F) return {x, y, radius + 1e-6F * remoteness};
  return {0, 0, kEverywhere};
}

FOVEAL_PORTABLE Reach reach_of(const Box& box, const Nearness& nearness) {
  const float side = larger(larger(box.x2 - box.x1, box.y2 - box.y1), 0.0F);
  return reach_around(0.5F * (box.x1 + box.x2), 0.5F * (box.y1 + box.y2), nearness.reach * side);
}

/// Rounding decides what overlaps a box that is almost a line or a point.
FOVEAL_PORTABLE Reach reach_of(const Gaussian& box, const Nearness& nearness) {
  const float spread = box.xx * box.yy - box.xy * box.xy;
  const bool has_area = box.xx > 0.0F && spread > 1e-4F * box.xx * box.yy && spread > 1e-4F && spread < 1e18F;
  return reach_around(box.x, box.y, has_area ? nearness.reach * sqrtf(larger(box.xx, box.yy)) : kEverywhere);
}

/// What an index knows of a box.
struct alignas(8) Rival {
  Reach reach;
  int group;  ///< only boxes of one group suppress each other
  int anchor;
  int older;  ///< the rival before it in its bucket, or -1
};

FOVEAL_PORTABLE bool meet(const Rival& a, const Rival& b) {
  const float apart = larger(fabsf(a.reach.x - b.reach.x), fabsf(a.reach.y - b.reach.y));
  return apart <= a.reach.radius + b.reach.radius && a.group == b.group;
}

/// Whether one of `count` rivals meets `box` and `suppresses` it. Each of `kLanes` callers answers for its own share.
template <int kLanes, class Test>
FOVEAL_PORTABLE bool any_of_all(const Rival* rivals, int count, const Rival& box, int lane, const Test& suppresses) {
  for (int i = lane; i < count; i += kLanes) {
    if (meet(rivals[i], box) && suppresses(rivals[i])) return true;
  }
  return false;
}

/// Grids of cells, one for each power of two, hashed into one table. A rival lies in the cell of its centre, in the
/// finest grid whose `unit` holds its radius. A cell's side is four units.
class BoxIndex {
 public:
  static constexpr int kBucketsPerRival = 2;

  /// `newest` holds the last rival of each bucket, or -1. The caller files them, since a GPU does so with atomics.
  FOVEAL_PORTABLE BoxIndex(const Rival* rivals, int* newest, int buckets, const Nearness& nearness)
      : rivals_(rivals), newest_(newest), buckets_(static_cast<unsigned>(buckets)), nearness_(nearness) {}

  FOVEAL_PORTABLE const Nearness& nearness() const { return nearness_; }

  static FOVEAL_PORTABLE unsigned unit_of(const Rival& box) { return unit_for(box.reach.radius); }

  FOVEAL_PORTABLE int* bucket_of(const Rival& box) const {
    const unsigned unit = unit_of(box);
    return bucket_at(unit, cell_of(box.reach.x, unit), cell_of(box.reach.y, unit), box.group);
  }

  /// As `any_of_all`, with `kSide` squared callers. `units` has a bit for each grid that holds a rival.
  template <int kSide, class Test>
  FOVEAL_PORTABLE bool any(int count, unsigned units, const Rival& box, int lane, const Test& suppresses) const {
    if (count < kRivalsPerCell) return any_of_all<kSide * kSide>(rivals_, count, box, lane, suppresses);
    const auto any_in = [&](const int* bucket) {
      for (int i = *bucket; i >= 0; i = rivals_[i].older) {
        if (meet(rivals_[i], box) && suppresses(rivals_[i])) return true;
      }
      return false;
    };
    // Most that fall do so here, and are spared the crowds next door.
    const int* own = bucket_of(box);
    if (any_in(own)) return true;

    const Reach& reach = box.reach;
    const unsigned finest = unit_for(reach.radius / nearness_.ratio);
    const unsigned coarsest = unit_for(larger(reach.radius, 1.0F) * nearness_.ratio);
    units &= (2 * coarsest - finest) | unit_for(kEverywhere);
    const float side = 2.0F + 0.5F * reach.radius / static_cast<float>(units == 0 ? finest : lowest_bit(units));
    if (reach.radius >= kEverywhere || side * side * kRivalsPerCell > static_cast<float>(count))
      return any_of_all<kSide * kSide>(rivals_, count, box, lane, suppresses);

    for (; units != 0; units &= units - 1) {
      const unsigned unit = lowest_bit(units);
      const float range = reach.radius + static_cast<float>(unit);
      for (int y = cell_of(reach.y - range, unit) + lane / kSide; y <= cell_of(reach.y + range, unit); y += kSide) {
        for (int x = cell_of(reach.x - range, unit) + lane % kSide; x <= cell_of(reach.x + range, unit); x += kSide) {
          const int* bucket = bucket_at(unit, x, y, box.group);
          if (bucket != own && any_in(bucket)) return true;
        }
      }
    }
    return false;
  }

 private:
  /// Looking into a cell costs about as much as passing so many rivals.
  static constexpr int kRivalsPerCell = 16;

  /// The least power of two that is above `radius`, but no more than kEverywhere.
  static FOVEAL_PORTABLE unsigned unit_for(float radius) {
    auto below = static_cast<unsigned>(smaller(radius, kEverywhere - 128.0F));
    for (int shift = 1; shift < 32; shift *= 2) below |= below >> shift;
    return below + 1;
  }

  static FOVEAL_PORTABLE unsigned lowest_bit(unsigned bits) { return bits & ~(bits - 1); }

  static FOVEAL_PORTABLE int cell_of(float position, unsigned unit) {
    return static_cast<int>(position * (0.25F / static_cast<float>(unit)));
  }

  FOVEAL_PORTABLE int* bucket_at(unsigned unit, int x, int y, int group) const {
    const unsigned hash = static_cast<unsigned>(x) * 0xC13FA9A9U + static_cast<unsigned>(y) * 0x91E10DA5U +
                          static_cast<unsigned>(group) * 0x9E3779B9U + unit * 0x6A09E667U;
    return newest_ + (static_cast<unsigned long long>(hash) * buckets_ >> 32);
  }

  const Rival* rivals_;
  int* newest_;
  unsigned buckets_;
  Nearness nearness_;
};

}  // namespace foveal::portable
