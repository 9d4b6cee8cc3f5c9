#include "passes/net.h"

namespace foveal::test {
namespace {

using namespace ir;

/// Every value is an NCHW tensor of the input's batch, so that any layer can follow any other.
class Grower {
 public:
  Grower(Net& net, ValueId input) : net_(net), build_(net.build), random_(net.random), values_{input} {}

  ValueId any() { return values_[random_.bits() % values_.size()]; }
  ValueId grow() { return values_.emplace_back(layer(random_.one_in(3) ? any() : values_.back())); }

 private:
  ValueId layer(ValueId x) {
    const Shape shape = build_.shape(x);
    const auto axis = static_cast<int>(random_.pick({1, 1, 1, 2, 3}));
    if (element_count(shape) > 600 * shape[0]) return net_.conv(x, 4, 1, 2);
    switch (random_.integer(0, 16)) {
      case 0: return net_.max_pool(x);
      case 1: return net_.batch_norm(x);
      case 2: return net_.silu(x);
      case 3:
      case 4: return net_.binary(random_.one_in(2) ? Fn::add : Fn::max, x, partner(x, -1));
      case 5:
      case 6: return build_.concat({partner(x, axis), x, partner(x, axis)}, axis);
      case 7: return slice(x, axis);
      case 8: return rejoined(x, axis);
      case 9: return build_.transpose(x, random_.one_in(2) ? std::vector{0, 1, 3, 2} : std::vector{0, 2, 3, 1});
      case 10: return build_.reshape(x, {shape[0], shape[3], shape[1], shape[2]});
      case 11: return build_.reshape(x, {shape[0], shape[1], 1, shape[2] * shape[3]});
      case 12: return random_.one_in(2) ? net_.softmax(x, axis) : net_.reduce(Reducer::max, x, axis);
      case 13: return net_.upsample(x);
      default: {
        const int64_t channels = random_.one_in(2) ? shape[1] : random_.integer(1, 12);
        return net_.conv(x, channels, random_.pick({1, 3}));
      }
    }
  }

  /// An earlier value, or now and then a constant, with the shape of `x` except along `free_axis`.
  ValueId partner(ValueId x, int free_axis) {
    const Shape shape = build_.shape(x);
    if (random_.one_in(8)) return build_.constant(random_.reals(shape, -1, 1));
    for (int attempt = 0; attempt < 8; ++attempt) {
      const ValueId other = any();
      Shape own = build_.shape(other);
      if (free_axis >= 0) own[static_cast<size_t>(free_axis)] = shape[static_cast<size_t>(free_axis)];
      if (own == shape) return other;
    }
    return net_.unary(Fn::tanh, x);
  }

  ValueId slice(ValueId x, int axis) {
    const int64_t extent = build_.shape(x)[static_cast<size_t>(axis)];
    const int64_t start = random_.integer(0, extent - 1);
    const int64_t step = random_.pick({1, 1, 2, -1});
    return build_.slice(x, axis, start, step < 0 ? start + 1 : ceil_div(extent - start, step), step);
  }

  ValueId rejoined(ValueId x, int axis) {
    const int64_t extent = build_.shape(x)[static_cast<size_t>(axis)];
    const ValueId first = build_.slice(x, axis, 0, extent / 2);
    const ValueId second = values_.emplace_back(build_.slice(x, axis, extent / 2, extent - extent / 2));
    return build_.concat({first, second, net_.silu(second)}, axis);
  }

  Net& net_;
  Builder& build_;
  Random& random_;
  std::vector<ValueId> values_;
};

}  // namespace

void add_random_layers(Net& net, int64_t batch, int layers) {
  Grower grower(net, net.input({batch, net.random.integer(1, 9), net.random.integer(1, 4), net.random.integer(2, 4)}));
  for (int i = 1; i < layers; ++i) grower.grow();
  net.output(grower.grow());
  for (int64_t i = net.random.integer(0, 2); i > 0; --i) net.output(grower.any());
}

}  // namespace foveal::test
