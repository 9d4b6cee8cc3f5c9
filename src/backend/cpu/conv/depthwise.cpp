// Convolutions whose groups are so narrow that several share a vector, depthwise ones above all. With a few products
// per element their time is that of moving them, so this reads the input in place, and leaves out the taps in the
// padding rather than make a padded copy.
#include "backend/cpu/conv/conv.h"
#include "backend/cpu/taps.h"

namespace foveal::backend::cpu {
namespace {

class DepthwiseConv final : public Kernel {
 public:
  DepthwiseConv(const ConvProblem& problem, const Routines& routines)
      : problem_(problem),
        routines_(routines),
        vector_groups_(routines.lanes / std::max(problem.group_inputs(), problem.group_outputs())),
        vectors_(ceil_div(problem.groups, vector_groups_)),
        slices_(ceil_div(vectors_ * routines.lanes, kMostChannels)),
        pitch_((ceil_div(vectors_, slices_) + 1) * routines.lanes),
        groups_{problem.group_inputs(), vector_groups_ * problem.group_inputs(),
                vector_groups_ * problem.group_outputs()},
        strip_width_(std::min(problem.output.width, round_up(kStripFloats / pitch_, 8))),
        weights_(packed(problem.weights, problem.taps(), problem.group_inputs())),
        bias_(packed(problem.bias, 1, 1)),
        destinations_(own_.reserve<Destination>(strip_width_)),
        sums_(own_.reserve<float>(strip_width_ * pitch_)) {
    for (int64_t lane = 0; lane < groups_.vector_outputs; ++lane) {
      groups_.sources[static_cast<size_t>(lane)] =
          static_cast<int32_t>(lane / problem.group_outputs() * problem.group_inputs());
    }
    for (int64_t x = 0; x < problem.output.width; ++x) {
      const Interval taps = taps_within(problem.window.x, x, 0, problem.input.width);
      if (x % strip_width_ == 0) strips_.emplace_back();
      std::vector<Run>& runs = strips_.back();
      if (runs.empty() || runs.back().taps != taps) runs.push_back({{x, x}, taps});
      ++runs.back().outputs.end;
    }
  }

  void share_weights(WeightStore& store) override {
    store.share(weights_, vectors_ * routines_.lanes * problem_.taps() * groups_.group_inputs);
  }

  std::string name() const override {
    return fmt::format("{} conv, strips of {} pixels", problem_.depthwise() ? "depthwise" : "narrow grouped",
                       strip_width_);
  }

  void run(const Workspace& workspace) const override {
    const int64_t per_row = std::ssize(strips_) * slices_;
    const int64_t height = problem_.output.height;
    const int64_t cost = strip_width_ * pitch_ * (problem_.taps() * groups_.group_inputs + 8) / 8;
    share_out(workspace.team, problem_.output.batch * height * per_row, cost, [&](Interval items, int seat) {
      for (int64_t item = items.first; item < items.end; ++item) {
        const int64_t n = item / per_row / height;
        const int64_t y = item / per_row % height;
        if (is_spare(problem_.output, {n, {y, y + 1}, {0, problem_.output.width}}, workspace)) continue;
        run_strip(workspace, n, y, strips_[static_cast<size_t>(item % per_row / slices_)], item % slices_,
                  workspace.own(seat));
      }
    });
  }

 private:
  /// A strip of a row is finished, for a slice of the channels, while its sums are in the first-level cache.
  static constexpr int64_t kMostChannels = 256;
  static constexpr int64_t kStripFloats = 4096;

  /// Neighbouring outputs that have the same taps inside the input.
  struct Run {
    Interval outputs;
    Interval taps;
  };

  /// [vector][tap][input][lane], as DepthwiseProduct reads it.
  std::shared_ptr<float> packed(const Tensor& from, int64_t taps, int64_t inputs) const {
    const int64_t lanes = routines_.lanes;
    const int64_t outputs = problem_.output.channels;
    auto to = allocate_floats(vectors_ * taps * inputs * lanes);
    for (int64_t v = 0; v < vectors_; ++v) {
      int64_t first = v * groups_.vector_outputs;
      if (problem_.depthwise()) first = std::max<int64_t>(std::min(first, outputs - lanes), 0);
      for (int64_t lane = 0; lane < std::min(groups_.vector_outputs, outputs - first); ++lane) {
        for (int64_t i = 0; i < taps * inputs; ++i) {
          to.get()[(v * taps * inputs + i) * lanes + lane] =
              from.real_at(((first + lane) * inputs + i % inputs) * taps + i / inputs);
        }
      }
    }
    return to;
  }

  void run_strip(const Workspace& workspace, int64_t n, int64_t y, const std::vector<Run>& runs, int64_t slice,
                 std::byte* own) const {
    const Image& input = problem_.input;
    const auto& [slide_y, slide_x] = problem_.window;
    const int64_t lanes = routines_.lanes;
    // The last slice has a whole vector besides any partial one.
    const Interval vectors = piece(problem_.groups / vector_groups_, slices_, slice);
    const Interval groups{vectors.first * vector_groups_,
                          slice + 1 < slices_ ? vectors.end * vector_groups_ : problem_.groups};
    const int64_t inputs = groups_.group_inputs;
    const Interval x{runs.front().outputs.first, runs.back().outputs.end};
    const Interval down = taps_within(slide_y, y, 0, input.height);

    for (const auto& [outputs, across] : runs) {
      const bool reads = down.size() > 0 && across.size() > 0;
      const int64_t corner =
          input.at(n, input_at(slide_y, y, down.first), input_at(slide_x, outputs.first, across.first));
      const int64_t first_tap = reads ? down.first * slide_x.size + across.first : 0;
      const DepthwiseProduct product{
          .input = input.data(workspace) + (reads ? corner + groups.first * inputs : 0),
          .pixels = outputs.size(),
          .pixel_pitch = reads ? slide_x.stride * input.pixel_pitch : 0,
          .channels = groups.size() * inputs,
          .down = {reads ? down.size() : 0, slide_y.dilation * input.row_pitch},
          .across = {across.size(), slide_x.dilation * input.pixel_pitch},
          .weights = weights_.get() + (vectors.first * problem_.taps() + first_tap) * inputs * lanes,
          .window_width = slide_x.size,
          .window_size = problem_.taps(),
          .bias = bias_.get() + vectors.first * lanes,
          .sums = sums_.in(own) + (outputs.first - x.first) * pitch_,
          .sums_pitch = pitch_};
      if (problem_.depthwise()) {
        routines_.multiply_depthwise(product);
      } else {
        routines_.multiply_groups(product, groups_);
      }
    }
    Destinations(problem_, workspace).list(n, y, x.first, x.size(), destinations_.in(own));
    routines_.finish({{destinations_.in(own), static_cast<size_t>(x.size())},
                      sums_.in(own),
                      pitch_,
                      groups.first * problem_.group_outputs(),
                      groups.size() * problem_.group_outputs()},
                     problem_.activation);
  }

  ConvProblem problem_;
  const Routines& routines_;
  int64_t vector_groups_;
  int64_t vectors_;
  int64_t slices_;
  int64_t pitch_;  ///< of the sums
  NarrowGroups groups_;
  int64_t strip_width_;
  std::shared_ptr<float> weights_;
  std::shared_ptr<float> bias_;
  Slot<Destination> destinations_;
  Slot<float> sums_;
  std::vector<std::vector<Run>> strips_;
};

}  // namespace

std::unique_ptr<Kernel> make_conv(const ConvProblem& problem, const DepthwiseChoice& /*choice*/,
                                  const Routines& routines) {
  return std::make_unique<DepthwiseConv>(problem, routines);
}

}  // namespace foveal::backend::cpu
