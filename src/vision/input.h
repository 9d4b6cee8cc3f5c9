// A network's image input, for every task.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "ir/builder.h"
#include "runtime/model.h"

namespace foveal::vision {

enum class ColourOrder : uint8_t { rgb, bgr };

/// How frames are prepared for a network, where that is not as its family has it.
struct InputOptions {
  std::optional<ir::Fit> fit;
  std::optional<double> crop_ratio;  ///< implies Fit::crop
  std::optional<ir::Filter> filter;
  std::optional<ColourOrder> colour_order;
  /// The network gets (level - mean) / deviation, for levels of 0 to 255. Both are in the order of its channels.
  std::optional<std::array<float, 3>> mean;
  std::optional<std::array<float, 3>> deviation;
};

/// `load`, with a shape for the file's one input, the image. Where its size is dynamic and not given, it is that of the
/// export, or else `usual_size`. `task` is for messages: "detector", say.
runtime::LoadOptions with_image_shape(runtime::LoadOptions load, const importer::ModelFile& file, std::string_view task,
                                      int64_t usual_size);

/// The batch, channels, height and width of the graph's first input, in whichever order it has them.
Shape image_extents(const ir::Graph& graph);

/// Feeds the graph's first input from the call's frames, by a family's `conventions` with `options` over them.
/// Returns the back maps.
ir::ValueId feed_frames(ir::Builder& builder, ir::Resample conventions, const InputOptions& options);

/// For people: what a graph that is fed so does to a frame.
std::string describe_input(const ir::Graph& graph);

}  // namespace foveal::vision
