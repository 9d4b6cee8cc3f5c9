#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace foveal::backend::cpu {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kFloatBytes = sizeof(float);

/// Zeroed memory that starts on a cache line. All of it is touched, so that a first call meets no page faults.
std::shared_ptr<std::byte> allocate_zeroed(int64_t bytes);
std::shared_ptr<float> allocate_floats(int64_t count);

}  // namespace foveal::backend::cpu
