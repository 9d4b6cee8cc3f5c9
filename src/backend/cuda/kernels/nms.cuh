// Nms: a block for each image. It collects the candidates as keys that order by score and then by anchor, sorts them,
// and suppresses in rounds of 64: all threads compare the round with the boxes kept so far and with itself, and then
// one thread walks the resulting bit masks.
#pragma once

#include "backend/cuda/kernels/sort.cuh"

namespace foveal::kernels {

template <class P, class Pointers>
class Suppression {
 public:
  static constexpr int kRound = 64;
  static constexpr int kHelpers = kNmsThreads / kRound;

  struct Shared {
    Key keys[kSharedCandidates];
    portable::DetectionRow round[kRound];
    Key beaten_by[kRound];  // the better boxes of the round that overlap each
    Key alive;
    Key survivors;
    int candidates;
  };

  FOVEAL_DEVICE Suppression(const Launch& launch, const Pointers& tensors, const Thresholds& thresholds, Shared& shared)
      : step_(launch),
        tensors_(tensors),
        thresholds_(thresholds),
        shared_(shared),
        spilled_keys_(static_cast<Key*>(launch.scratch) + blockIdx.x * static_cast<long long>(P::kScratchKeys)),
        header_(tensors.template get<portable::DetectionRow>(P::kOutputSlot) + blockIdx.x * (1LL + P::kCapacity)) {}

  FOVEAL_DEVICE void run() {
    if (threadIdx.x == 0) shared_.candidates = 0;
    step_.begin();
    step_.work_done();
    const auto back = tensors_.template get<portable::BackMap>(P::kBackMapsSlot)[blockIdx.x];
    __syncthreads();
    const int found = collect(0);
    Key* keys = found <= kSharedCandidates ? shared_.keys : spilled_keys_;
    sort_keys(keys, kCanOverflow && found > P::kScratchKeys ? collect_the_best() : found);

    const int count = least(found, portable::kMaxCandidates);
    const int limit = least(greatest(thresholds_.max_detections, 0), P::kCapacity);
    int kept = 0;
    for (int first = 0; first < count && kept <= limit; first += kRound) {
      kept += suppress(keys, first, least(count - first, kRound), kept, limit);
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

  FOVEAL_DEVICE bool suppresses(const portable::DetectionRow& better, const portable::DetectionRow& row) const {
    if (!P::kAcrossClasses && better.class_id != row.class_id) return false;
    if constexpr (P::kRotated) {
      const auto* gaussians = own<portable::Gaussian>(P::kGaussiansSlot);
      return portable::overlaps(gaussians[static_cast<int>(better.anchor)], gaussians[static_cast<int>(row.anchor)],
                                thresholds_.iou);
    } else {
      return portable::overlaps(better.box, row.box, thresholds_.iou);
    }
  }

  /// A rotated box also falls to one that has fallen itself. Few are left to try that on, so all threads share each.
  FOVEAL_DEVICE void meet_the_fallen(const Key* keys, int first) {
    const Key alive = shared_.alive;
    __syncthreads();
    for (int i = threadIdx.x; i < first && alive != 0; i += kNmsThreads) {
      const portable::DetectionRow better = row_of(keys[i]);
      for (Key left = alive; left != 0; left &= left - 1) {
        const int candidate = __popcll(~left & (left - 1));
        if (suppresses(better, shared_.round[candidate])) atomicAnd(&shared_.alive, ~(Key{1} << candidate));
      }
    }
    __syncthreads();
  }

  /// Appends the survivors among `count` candidates from `first` on to the `kept` rows, up to `limit`, and returns
  /// their number.
  FOVEAL_DEVICE int suppress(const Key* keys, int first, int count, int kept, int limit) {
    const int thread = threadIdx.x;
    if (thread < count) {
      const portable::DetectionRow row = row_of(keys[first + thread]);
      if (!portable::is_finite(row.box)) step_.report(Fault::box_not_finite);
      shared_.round[thread] = row;
      shared_.beaten_by[thread] = 0;
    }
    if (thread == 0) shared_.alive = ~Key{0} >> (kRound - count);
    __syncthreads();

    if (const int candidate = thread / kHelpers; P::kSuppresses && candidate < count) {
      const portable::DetectionRow row = shared_.round[candidate];
      bool falls = false;
      for (int i = thread % kHelpers; i < kept; i += kHelpers) falls |= suppresses(header_[1 + i], row);
      Key better = 0;
      for (int i = thread % kHelpers; i < candidate; i += kHelpers)
        better |= Key{suppresses(shared_.round[i], row)} << i;
      if (better != 0) atomicOr(&shared_.beaten_by[candidate], better);
      if (falls || (P::kRotated && better != 0)) atomicAnd(&shared_.alive, ~(Key{1} << candidate));
    }
    __syncthreads();
    if constexpr (P::kSuppresses && P::kRotated) meet_the_fallen(keys, first);

    if (thread == 0) {
      const Key alive = shared_.alive;
      Key survivors = 0;
#pragma unroll 8
      for (int i = 0; i < count; ++i) survivors |= (shared_.beaten_by[i] & survivors) == 0 ? alive & Key{1} << i : 0;
      shared_.survivors = survivors;
    }
    __syncthreads();

    const Key survivors = shared_.survivors;
    if (thread < count && (survivors >> thread & 1U) != 0) {
      const int place = kept + __popcll(survivors & ((Key{1} << thread) - 1));
      if (place < limit) header_[1 + place] = shared_.round[thread];
    }
    __syncthreads();
    return __popcll(survivors);
  }

  Step step_;
  const Pointers& tensors_;
  const Thresholds& thresholds_;
  Shared& shared_;
  Key* spilled_keys_;
  portable::DetectionRow* header_;  // the rows that follow hold the kept boxes, in the network's pixels until the end
};

template <class P, class Pointers>
FOVEAL_DEVICE void nms(const Launch& launch, const Pointers& tensors, const Thresholds& thresholds) {
  __shared__ typename Suppression<P, Pointers>::Shared shared;
  Suppression<P, Pointers>(launch, tensors, thresholds, shared).run();
}

}  // namespace foveal::kernels
