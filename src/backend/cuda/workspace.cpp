#include "backend/cuda/workspace.h"

#include "backend/cuda/block.h"

namespace foveal::backend::cuda {

Workspace::Workspace(const gpu::Device& device, const ir::Plan& plan, std::vector<std::byte*> constants,
                     const std::vector<size_t>& scratch_bytes, bool ports) {
  Block block;
  block.reserve(static_cast<size_t>(plan.arena_bytes));
  std::vector<std::optional<size_t>> offsets;
  for (const ir::Buffer& buffer : plan.buffers) {
    offsets.emplace_back();
    if (buffer.space == ir::Space::arena) {
      offsets.back() = static_cast<size_t>(buffer.arena_offset);
    } else if (buffer.space != ir::Space::constant && ports) {
      offsets.back() = block.reserve(static_cast<size_t>(buffer.bytes));
    }
  }
  std::vector<size_t> scratch_offsets;
  for (const size_t part : scratch_bytes) scratch_offsets.push_back(block.reserve(part));

  bytes = block.bytes();
  memory = device.allocate(bytes);
  addresses.buffers = std::move(constants);
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i]) addresses.buffers[i] = memory.get() + *offsets[i];
  }
  for (const size_t offset : scratch_offsets) addresses.scratch.push_back(memory.get() + offset);
}

}  // namespace foveal::backend::cuda
