// A feature pyramid enlarges a coarse map, joins it to a fine one and mixes their channels. Mixing is linear and works
// on each pixel alone, so the coarse map's share of it can be done first, on a quarter of the pixels or fewer.
#include <algorithm>
#include <map>

#include "passes/passes.h"
#include "passes/uses.h"

namespace foveal::passes {
namespace {

using namespace ir;

/// With fewer, adding the coarse share costs as much as computing it again for each pixel.
constexpr int64_t kLeastEnlargedChannels = 8;

/// A piece of a Concat that only repeats the pixels of a smaller value.
struct Enlarged {
  size_t piece = 0;
  int64_t first_channel = 0;
  Expr load;
  size_t place = 0;  ///< of its Map
};

bool repeats_pixels(const Graph& graph, const Expr& load, const Shape& shape) {
  const Value& source = graph[source_of(load)];
  if (source.shape.size() != 4 || source.dtype != DType::f32 || source.constant) return false;
  const Index own = indices(shape);
  const Index at = position_of(load);
  return source.shape[0] == shape[0] && source.shape[1] == shape[1] && at[0] == own[0] && at[1] == own[1] &&
         !uses_axis(at[2], 1) && !uses_axis(at[3], 1) && 2 * element_count(source.shape) <= element_count(shape);
}

std::optional<Enlarged> find_enlarged(const Graph& graph, const Uses& uses, const Concat& concat) {
  int64_t channel = 0;
  for (size_t i = 0; i < concat.pieces.size(); ++i) {
    const Value& piece = graph[concat.pieces[i]];
    const size_t place = uses.writer[concat.pieces[i]];
    const Expr load = place == Uses::kNone ? Expr() : moved_by(graph.ops[place]);
    if (load && piece.dtype == DType::f32 && piece.shape[1] >= kLeastEnlargedChannels &&
        repeats_pixels(graph, load, piece.shape)) {
      return Enlarged{i, channel, load, place};
    }
    channel += piece.shape[1];
  }
  return std::nullopt;
}

bool only_mixes_channels(const Op& op) {
  const auto* conv = as_pointwise(op);
  return conv != nullptr && conv->epilogue == accumulator();
}

/// The pointwise weights of `count` input channels from `first` on, and those of all the others.
std::pair<Tensor, Tensor> part_weights(const Tensor& weights, int64_t first, int64_t count) {
  const int64_t filters = weights.shape()[0];
  const int64_t channels = weights.shape()[1];
  Tensor chosen(DType::f32, {filters, count, 1, 1});
  Tensor others(DType::f32, {filters, channels - count, 1, 1});
  float* to_chosen = chosen.as<float>().data();
  float* to_others = others.as<float>().data();
  for (int64_t k = 0; k < filters; ++k) {
    const float* filter = weights.as<float>().data() + k * channels;
    to_others = std::copy(filter, filter + first, to_others);
    to_chosen = std::copy_n(filter + first, count, to_chosen);
    to_others = std::copy(filter + first + count, filter + channels, to_others);
  }
  return {chosen, others};
}

/// Makes `op` a Conv of the fine pieces that adds the coarse share, and returns the Conv that computes that share.
Op take_coarse_share(Graph& graph, Op& op, const Enlarged& enlarged, ValueId fine) {
  Conv& conv = *op.as<Conv>();
  const ValueId coarse = source_of(enlarged.load);
  Shape shape = graph[coarse].shape;
  auto [coarse_weights, fine_weights] = part_weights(conv.weights, enlarged.first_channel, shape[1]);
  shape[1] = conv.bias.size();
  const ValueId share = graph.add_value(DType::f32, shape);
  Index at = position_of(enlarged.load);
  at[1] = index(1, shape[1]);

  Tensor no_bias(DType::f32, conv.bias.shape());
  std::ranges::fill(no_bias.as<float>(), 0.0F);
  conv.input = fine;
  conv.weights = std::move(fine_weights);
  conv.epilogue = accumulator() + graph.load(share, at);
  merge_origins(op, graph.ops[enlarged.place]);
  return {
      Conv{.input = coarse, .weights = std::move(coarse_weights), .bias = std::move(no_bias), .layers = conv.layers},
      {share},
      op.origins};
}

}  // namespace

bool convolve_before_enlarging(Graph& graph, const Uses& uses, const Target& target) {
  std::multimap<size_t, Op> inserted;
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    const Op& joining = graph.ops[place];
    const auto* concat = joining.as<Concat>();
    if (concat == nullptr) continue;
    Shape shape = graph[joining.output()].shape;
    const std::span<const size_t> readers = uses.readers[joining.output()];
    // Another reader would keep the whole Concat, and the fine pieces would have to be copied out of it.
    if (concat->axis != 1 || shape.size() != 4 || uses.is_output[joining.output()] ||
        !std::ranges::all_of(readers, [&](size_t at) { return only_mixes_channels(graph.ops[at]); })) {
      continue;
    }
    const auto enlarged = find_enlarged(graph, uses, *concat);
    if (!enlarged ||
        (target.accepts_epilogue && !target.accepts_epilogue(graph, accumulator() + enlarged->load, indices(shape)))) {
      continue;
    }
    shape[1] -= graph[concat->pieces[enlarged->piece]].shape[1];
    if (shape[1] == 0) continue;

    Concat others = *concat;
    others.pieces.erase(others.pieces.begin() + static_cast<ptrdiff_t>(enlarged->piece));
    const ValueId fine = graph.add_value(DType::f32, shape);
    inserted.emplace(place, Op{std::move(others), {fine}, joining.origins});
    for (const size_t at : readers) inserted.emplace(at, take_coarse_share(graph, graph.ops[at], *enlarged, fine));
  }
  return insert_ops(graph, std::move(inserted));
}

}  // namespace foveal::passes
