// Brings chunks of packed weights into the buffers of shared memory that take turns in conv_mma.cuh.
//
// On Hopper one thread hands a whole chunk to the copy engine, which signals its buffer's barrier. wgmma can read that
// without a fence. Elsewhere every thread copies a share, along with its share of the patch.
#pragma once

#include "backend/cuda/kernels/mma.cuh"

namespace foveal::kernels {

template <class P, int kBytes, int kBuffers>
class WeightCopier {
 public:
  static constexpr bool kInBulk = FOVEAL_ARCH == 90 && !P::kWeightsInRegisters;

  FOVEAL_DEVICE WeightCopier(char* shared, int offset, const char* chunks)
      : buffers_(shared + offset), barriers_(shared + P::kBarriersOffset), chunks_(chunks) {}

  /// All threads call it, with the number of chunks to fetch at first.
  FOVEAL_DEVICE void open(int chunks) const {
    if constexpr (kInBulk) {
      if (threadIdx.x == 0) make_barriers();
    }
#pragma unroll 1
    for (int chunk = 0; chunk < chunks; ++chunk) start(chunk, chunk);
    if constexpr (kInBulk) __syncthreads();
  }

  FOVEAL_DEVICE void start(int chunk, int buffer) const {
    char* to = buffers_ + buffer * kBytes;
    const char* from = chunks_ + 1LL * chunk * kBytes;
    if constexpr (kInBulk) {
      if (threadIdx.x == 0) ptx::start_bulk_copy(to, from, kBytes, barrier_of(buffer));
    } else {
      copy_share(to + threadIdx.x * 16, from + threadIdx.x * 16);
    }
  }

  /// The chunk has arrived once `await_copies` has returned too.
  FOVEAL_DEVICE void await(unsigned chunk, int buffer) const {
    if constexpr (kInBulk) ptx::wait_for_phase(barrier_of(buffer), chunk / kBuffers % 2);
  }

 private:
  FOVEAL_DEVICE char* barrier_of(int buffer) const { return barriers_ + buffer * kBarrierBytes; }

  FOVEAL_DEVICE void make_barriers() const {
#pragma unroll
    for (int buffer = 0; buffer < kBuffers; ++buffer) ptx::make_barrier(barrier_of(buffer));
    ptx::publish_barriers();
  }

  static FOVEAL_DEVICE void copy_share(char* to, const char* from) {
    constexpr int kStride = P::kThreads * 16;
    constexpr int kRounds = kBytes / kStride;
    constexpr int kUnrolled = kRounds <= 20 ? greatest(kRounds, 1) : 8;
#pragma unroll kUnrolled
    for (int round = 0; round < kRounds; ++round) copy_async(to + round * kStride, from + round * kStride);
    constexpr int kRest = kBytes % kStride;
    if (static_cast<int>(threadIdx.x) * 16 < kRest) copy_async(to + kBytes - kRest, from + kBytes - kRest);
  }

  char* buffers_;
  char* barriers_;
  const char* chunks_;
};

}  // namespace foveal::kernels
