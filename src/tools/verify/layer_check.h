// The checks of each step of a plan. Both watch their values in a Reference, and take in one of its calls at a time.
#pragma once

#include "tools/verify/reference.h"
#include "tools/verify/verify.h"

namespace foveal::tools {

/// Names the ops of a plan by one node each: the one that multiplies, or else the last.
class LayerNames {
 public:
  explicit LayerNames(const ir::Graph& imported);

  /// A place in Graph::origins, or -1 for an op of a task. Of merged layers it is the last.
  int node_of(const ir::Op& op) const;
  /// That node, with the names of all merged layers.
  ir::Origin operator()(const ir::Op& op) const;

 private:
  enum class Work : uint8_t { other, conv, product };

  std::vector<ir::Origin> nodes_;
  std::vector<Work> work_;  ///< by node
};

/// Holds what each step wrote against its reference. The probe must outlive it.
class LayerCheck {
 public:
  LayerCheck(const Probe& probe, const LayerNames& names, Reference& reference);

  void take(const Reference& reference);
  const std::vector<VerifiedLayer>& layers() const { return layers_; }

 private:
  const Probe& probe_;
  passes::ByValue<ir::ValueId> counterparts_;
  std::vector<VerifiedLayer> layers_;
};

/// Finds how large the numbers are that an FP16 plan rounds. It needs only the reference, and so no GPU.
class RangeCheck {
 public:
  RangeCheck(ir::Plan plan, LayerNames names, Reference& reference);

  void take(const Reference& reference);
  /// A clause that names the first layer with NaN in the reference's latest run, if there is one.
  std::string start_of_nan(const Reference& reference) const;
  /// The largest first.
  std::vector<RoundedPeak> rounded_peaks() const;
  /// The nodes to hold in FP32 so that nothing overflows, ascending; none where nothing does.
  std::vector<int> nodes_to_keep() const;
  /// The nodes of the layers that are in FP16, ascending. Without them, nothing is.
  std::vector<int> nodes_in_fp16() const;

 private:
  bool reads_fp16(const ir::Op& op) const;
  double peak_of_operands(const ir::Op& op) const;
  double peak_of_rounded_output(const ir::Op& op) const;
  double peak_of_rounded_weights(const ir::Op& op) const;

  ir::Plan plan_;
  LayerNames names_;
  passes::ByValue<ir::ValueId> counterparts_;
  passes::ByValue<double> peaks_;
};

}  // namespace foveal::tools
