// Nms: a block for each image. It collects the candidates as keys that order by score and then by anchor, sorts them,
// and suppresses in rounds of 64: 16 threads hold each candidate against the rivals so far and against the round's
// better ones, and then two warps settle the round by the resulting bit masks. A few rivals lie in shared memory, and
// more in a BoxIndex.
#pragma once

#include "backend/cuda/kernels/bin_sort.cuh"
#include "ir/portable/box_index.h"

namespace foveal::kernels {

template <bool kRotated>
struct ShapeOf {
  using Type = portable::Box;
};
template <>
struct ShapeOf<true> {
  using Type = portable::Gaussian;
};

template <class P, class Pointers>
class Suppression {
 public:
  static constexpr int kRound = 64;
  static constexpr int kHelpers = kNmsThreads / kRound;
  using Nearness = portable::Nearness;
  using Rival = portable::Rival;

  struct Shared {
    Key keys[kSharedCandidates];
    ScoreBins bins;
    Rival rivals[P::kIndexed ? 1 : greatest(P::kRivals, 1)];
    Rival round[kRound];
    Key beaten_by[kRound];  // the better boxes of the round that overlap each
    Key alive;
    int survivors;
    int candidates;
    unsigned units;  // of the index's grids that hold a rival
  };

  FOVEAL_DEVICE Suppression(const Launch& launch, const Pointers& tensors, const Thresholds& thresholds, Shared& shared)
      : step_(launch),
        tensors_(tensors),
        thresholds_(thresholds),
        shared_(shared),
        spilled_keys_(static_cast<Key*>(launch.scratch) + blockIdx.x * static_cast<long long>(P::kScratchWords)),
        rivals_(P::kIndexed ? reinterpret_cast<Rival*>(spilled_keys_ + P::kScratchKeys + P::kSpareKeys)
                            : shared.rivals),
        header_(tensors.template get<portable::DetectionRow>(P::kOutputSlot) + blockIdx.x * (1LL + P::kCapacity)) {}

  FOVEAL_DEVICE void run() {
    if (threadIdx.x == 0) shared_.candidates = 0;
    step_.begin();
    step_.work_done();
    const auto back = tensors_.template get<portable::BackMap>(P::kBackMapsSlot)[blockIdx.x];
    __syncthreads();
    const int found = collect(0);
    Key* keys = found <= kSharedCandidates ? shared_.keys : spilled_keys_;
    const int stored = kCanOverflow && found > P::kScratchKeys ? collect_the_best() : found;
    sort_by_bins(keys, stored, thresholds_.score, spilled_keys_ + P::kScratchKeys, shared_.bins);

    const int count = least(found, portable::kMaxCandidates);
    const int limit = least(greatest(thresholds_.max_detections, 0), P::kCapacity);
    const portable::BoxIndex index = empty_index(count);
    int kept = 0;
    Candidate next = fetch(keys, 0, count);
    for (int first = 0; first < count && kept <= limit; first += kRound) {
      const int size = least(count - first, kRound);
      const Candidate candidate = next;
      const Rival box = open_round(index, candidate, size);
      next = fetch(keys, first + kRound, count);
      if (P::kSuppresses && threadIdx.x < size * kHelpers) try_candidate(index, P::kRotated ? first : kept);
      __syncthreads();
      if (threadIdx.x < kRound) close_round(index, candidate.row, box, kept, limit);
      if (P::kSuppresses && P::kRotated && threadIdx.x < size) file(index, box, first + threadIdx.x);
      __syncthreads();
      kept += shared_.survivors;
    }

    for (int i = threadIdx.x; i < P::kCapacity; i += kNmsThreads) {
      portable::DetectionRow row = {};
      if (i < least(kept, limit)) {
        row = header_[1 + i];
        row.box = portable::to_frame(row.box, back);
      }
      header_[1 + i] = row;
    }
    if (threadIdx.x == 0) {
      const bool truncated = kept > limit || found > count;
      *reinterpret_cast<portable::DetectionsHeader*>(header_) = {
          static_cast<float>(least(kept, limit)), truncated ? 1.0F : 0.0F, {}};
    }
    step_.end();
  }

 private:
  using Shape = typename ShapeOf<P::kRotated>::Type;

  struct Candidate {
    portable::DetectionRow row;
    Shape shape;
  };

  static constexpr int kScoresPerAnchor = P::kEntries / P::kAnchors;
  static constexpr bool kCanOverflow = P::kEntries > greatest(P::kScratchKeys, kSharedCandidates);

  template <class T>
  FOVEAL_DEVICE const T* own(int slot, long long per_image = P::kAnchors) const {
    return tensors_.template get<T>(slot) + blockIdx.x * per_image;
  }

  FOVEAL_DEVICE float score_of(int entry) const { return own<float>(P::kScoresSlot, P::kEntries)[entry]; }

  FOVEAL_DEVICE int class_of(int entry) const {
    if constexpr (P::kEveryClass) {
      return entry % kScoresPerAnchor;
    } else {
      return own<int>(P::kClassesSlot)[entry];
    }
  }

  FOVEAL_DEVICE portable::DetectionRow row_of(Key key) const {
    const int entry = static_cast<int>(~static_cast<unsigned>(key));
    const int anchor = entry / kScoresPerAnchor;
    return {own<portable::Box>(P::kBoxesSlot)[anchor], score_of(entry), static_cast<float>(class_of(entry)),
            static_cast<float>(anchor)};
  }

  FOVEAL_DEVICE bool is_wanted(int entry) const {
    if (thresholds_.filters_classes == 0) return true;
    const int class_id = class_of(entry);
    return inside(class_id, kMostFilteredClasses) && (thresholds_.wanted[class_id / 32] >> (class_id % 32) & 1U) != 0;
  }

  /// Counts the candidates whose key is at least `lowest`, and stores as many as there is room for.
  FOVEAL_DEVICE int collect(Key lowest) {
    constexpr int kTogether = least(ceil_div(P::kEntries, kNmsThreads), 13);
#pragma unroll 1
    for (int first = threadIdx.x; first < P::kEntries; first += kTogether * kNmsThreads) {
      float scores[kTogether];
#pragma unroll
      for (int i = 0; i < kTogether; ++i) scores[i] = score_of(least(first + i * kNmsThreads, P::kEntries - 1));
#pragma unroll
      for (int i = 0; i < kTogether; ++i) {
        const int entry = first + i * kNmsThreads;
        if (!portable::is_finite(scores[i])) {
          step_.report(Fault::score_not_finite);
        } else if (entry < P::kEntries && scores[i] > thresholds_.score && is_wanted(entry)) {
          const Key key = key_of(scores[i], entry);
          if (key < lowest) continue;
          const int place = atomicAdd(&shared_.candidates, 1);
          if (place < kSharedCandidates) shared_.keys[place] = key;
          if (place < P::kScratchKeys) spilled_keys_[place] = key;
        }
      }
    }
    __syncthreads();
    return shared_.candidates;
  }

  /// Bisects for a lowest key that leaves enough candidates, and no more than fit. No two keys are equal, so there is
  /// one.
  FOVEAL_DEVICE int collect_the_best() {
    Key too_low = 0;
    Key too_high = ~Key{0};
    while (true) {
      __syncthreads();
      if (threadIdx.x == 0) shared_.candidates = 0;
      __syncthreads();
      const Key lowest = too_low + (too_high - too_low) / 2;
      const int count = collect(lowest);
      if (count >= portable::kMaxCandidates && count <= P::kScratchKeys) return count;
      (count < portable::kMaxCandidates ? too_high : too_low) = lowest;
    }
  }

  FOVEAL_DEVICE Shape shape_at(int anchor) const {
    return own<Shape>(P::kRotated ? P::kGaussiansSlot : P::kBoxesSlot)[anchor];
  }

  /// This thread's candidate in the round from `first`, if it has one. It arrives while the round before is tried.
  FOVEAL_DEVICE Candidate fetch(const Key* keys, int first, int count) const {
    if (threadIdx.x >= kRound || first + static_cast<int>(threadIdx.x) >= count) return {};
    const portable::DetectionRow row = row_of(keys[first + threadIdx.x]);
    return {row, shape_at(static_cast<int>(row.anchor))};
  }

  /// It is ready after the next barrier.
  FOVEAL_DEVICE portable::BoxIndex empty_index(int candidates) {
    const int buckets = P::kIndexed ? portable::BoxIndex::kBucketsPerRival * least(candidates, P::kRivals) : 0;
    int* newest = P::kIndexed ? reinterpret_cast<int*>(rivals_ + P::kRivals) : nullptr;
    for (int i = threadIdx.x; i < buckets; i += kNmsThreads) newest[i] = -1;
    if (threadIdx.x == 0) shared_.units = 0;
    const float iou = thresholds_.iou;
    return {rivals_, newest, buckets, P::kRotated ? Nearness::of_rotated(iou) : Nearness::of_upright(iou)};
  }

  FOVEAL_DEVICE void file(const portable::BoxIndex& index, Rival rival, int place) {
    if constexpr (P::kIndexed) {
      rival.older = atomicExch(index.bucket_of(rival), place);
      atomicOr(&shared_.units, portable::BoxIndex::unit_of(rival));
    }
    rivals_[place] = rival;
  }

  FOVEAL_DEVICE Rival open_round(const portable::BoxIndex& index, const Candidate& candidate, int size) {
    Rival box = {};
    if (threadIdx.x < size) {
      if (!portable::is_finite(candidate.row.box)) step_.report(Fault::box_not_finite);
      const int group = P::kAcrossClasses ? 0 : static_cast<int>(candidate.row.class_id);
      box = {portable::reach_of(candidate.shape, index.nearness()), group, static_cast<int>(candidate.row.anchor), -1};
      shared_.round[threadIdx.x] = box;
    }
    if (threadIdx.x < kRound) shared_.beaten_by[threadIdx.x] = 0;
    if (threadIdx.x == 0) shared_.alive = ~Key{0} >> (kRound - size);
    __syncthreads();
    return box;
  }

  /// One helper's share of the tests of a candidate. A rotated box also falls to one that has fallen itself.
  FOVEAL_DEVICE void try_candidate(const portable::BoxIndex& index, int rivals) {
    static_assert(kHelpers == 4 * 4);
    const int candidate = threadIdx.x / kHelpers;
    const int helper = threadIdx.x % kHelpers;
    const Rival box = shared_.round[candidate];
    const auto shape = shape_at(box.anchor);
    const auto suppresses = [&](const Rival& rival) {
      return portable::overlaps(shape_at(rival.anchor), shape, thresholds_.iou);
    };
    const bool falls = P::kIndexed ? index.any<4>(rivals, shared_.units, box, helper, suppresses)
                                   : portable::any_of_all<kHelpers>(rivals_, rivals, box, helper, suppresses);
    Key better = 0;
    for (int i = helper; i < candidate && !falls; i += kHelpers)
      better |= Key{portable::meet(shared_.round[i], box) && suppresses(shared_.round[i])} << i;
    if (better != 0) atomicOr(&shared_.beaten_by[candidate], better);
    if (falls || (P::kRotated && better != 0)) atomicAnd(&shared_.alive, ~(Key{1} << candidate));
  }

  /// Those of the round that no better survivor overlaps. Each turn gets at least one more of them right.
  FOVEAL_DEVICE Key settle() const {
    const Key alive = shared_.alive;
    const Key low = shared_.beaten_by[threadIdx.x % 32];
    const Key high = shared_.beaten_by[threadIdx.x % 32 + 32];
    for (Key guess = alive;;) {
      const Key unbeaten = Key{ptx::vote_in_warp((high & guess) == 0)} << 32 | ptx::vote_in_warp((low & guess) == 0);
      if ((alive & unbeaten) == guess) return guess;
      guess = alive & unbeaten;
    }
  }

  /// Appends the round's survivors to the `kept` rows, up to `limit`, and counts them.
  FOVEAL_DEVICE void close_round(const portable::BoxIndex& index, const portable::DetectionRow& row, const Rival& box,
                                 int kept, int limit) {
    const Key survivors = settle();
    if (threadIdx.x == 0) shared_.survivors = __popcll(survivors);
    const int place = kept + __popcll(survivors & ((Key{1} << threadIdx.x) - 1));
    if ((survivors >> threadIdx.x & 1U) == 0 || place >= limit) return;
    header_[1 + place] = row;
    if constexpr (P::kSuppresses && !P::kRotated) file(index, box, place);
  }

  Step step_;
  const Pointers& tensors_;
  const Thresholds& thresholds_;
  Shared& shared_;
  Key* spilled_keys_;
  Rival* rivals_;
  portable::DetectionRow* header_;  // the rows that follow hold the kept boxes, in the network's pixels until the end
};

template <class P, class Pointers>
FOVEAL_DEVICE void nms(const Launch& launch, const Pointers& tensors, const Thresholds& thresholds) {
  __shared__ typename Suppression<P, Pointers>::Shared shared;
  Suppression<P, Pointers>(launch, tensors, thresholds, shared).run();
}

}  // namespace foveal::kernels
