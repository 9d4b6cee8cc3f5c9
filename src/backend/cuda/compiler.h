#pragma once

#include "gpu/nvrtc.h"

namespace foveal::backend::cuda {

/// The files of kernels/ and ir/portable/.
std::span<const gpu::Header> kernel_sources();

/// Compiles kernels for one card.
class Compiler {
 public:
  /// `instructions` is the card's architecture or an older one.
  Compiler(gpu::Nvrtc nvrtc, int architecture, int instructions);

  std::string compile(const std::string& source) const;
  /// All that a compiled kernel depends on besides its own source.
  const std::string& identity() const { return identity_; }

 private:
  gpu::Nvrtc nvrtc_;
  int architecture_;
  std::vector<std::string> options_;
  std::string identity_;
};

}  // namespace foveal::backend::cuda
