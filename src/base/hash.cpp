#include "base/hash.h"

#include <fmt/core.h>

// Inlined, so that the binaries need no libxxhash.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace foveal {

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace foveal
