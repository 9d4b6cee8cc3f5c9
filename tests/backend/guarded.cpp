#include "backend/guarded.h"

#include <algorithm>

namespace foveal::test {
namespace {

constexpr size_t kBand = 1024;
constexpr std::byte kGuardNan{0xff};
constexpr std::byte kPoison{0xfa};

}  // namespace

Guarded::Guarded(const backend::Backend& backend, std::vector<std::byte> initial, size_t start, Memory memory)
    : backend_(&backend),
      initial_(std::move(initial)),
      start_(start),
      block_(backend.allocate(initial_.size(), memory)) {
  backend.copy(block_.get(), initial_.data(), initial_.size());
}

Guarded Guarded::holding(const backend::Backend& backend, std::span<const std::byte> data, Memory memory,
                         size_t shift) {
  std::vector<std::byte> bytes(kBand + shift + data.size() + kBand, kGuardNan);
  std::copy(data.begin(), data.end(), bytes.data() + kBand + shift);
  return {backend, std::move(bytes), kBand + shift, memory};
}

Guarded Guarded::poisoned(const backend::Backend& backend, size_t bytes, Memory memory, size_t shift) {
  return {backend, std::vector<std::byte>(kBand + shift + bytes + kBand, kPoison), kBand + shift, memory};
}

std::vector<std::byte> Guarded::contents() const {
  std::vector<std::byte> bytes(initial_.size());
  backend_->copy(bytes.data(), block_.get(), bytes.size());
  return bytes;
}

bool Guarded::read(std::byte* to) const {
  const std::vector<std::byte> bytes = contents();
  const size_t end = bytes.size() - kBand;
  std::copy(bytes.data() + start_, bytes.data() + end, to);
  return std::equal(bytes.data(), bytes.data() + start_, initial_.data()) &&
         std::equal(bytes.data() + end, bytes.data() + bytes.size(), initial_.data() + end);
}

Bindings::Bindings(const backend::Backend& backend, const ir::Graph& graph, const std::vector<Tensor>& inputs,
                   Placement placement) {
  for (const Tensor& input : inputs) {
    inputs_.push_back(Guarded::holding(backend, {input.data(), input.byte_size()}, placement.inputs,
                                       placement.shift * size_of(input.dtype())));
    input_views_.push_back({inputs_.back().data(), input.dtype(), input.shape(), placement.inputs});
  }
  for (const ir::Port& port : graph.outputs) {
    const ir::Value& value = graph[port.value];
    const size_t element = size_of(value.dtype);
    outputs_.push_back(Guarded::poisoned(backend, static_cast<size_t>(element_count(value.shape)) * element,
                                         placement.outputs, placement.shift * element));
    output_views_.push_back({outputs_.back().data(), value.dtype, value.shape, placement.outputs});
  }
}

std::vector<Tensor> Bindings::outputs() const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!inputs_[i].untouched()) fail(ErrorKind::internal, "the call wrote in or beside input {}", i);
  }
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    tensors.emplace_back(output_views_[i].dtype, output_views_[i].shape);
    if (!outputs_[i].read(tensors.back().data())) fail(ErrorKind::internal, "the call wrote beside output {}", i);
  }
  return tensors;
}

}  // namespace foveal::test
