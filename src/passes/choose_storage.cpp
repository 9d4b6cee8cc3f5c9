// FP16 pays where tensor cores read it. So a value is stored in FP16 if it is on its way into a Conv, and what
// follows the last Convs (box decoding, softmax) or stands between Maps and reductions (normalisation) is not.

#include "passes/passes.h"
#include "passes/reversed.h"
#include "passes/uses.h"

namespace foveal::passes {

using namespace ir;

void choose_storage(Graph& graph) {
  ByValue<bool> feeds_conv;
  for (const Op& op : Reversed(graph.ops)) {
    const auto* conv = op.as<Conv>();
    if (conv != nullptr) feeds_conv[conv->input] = true;
    Value& result = graph[op.output()];
    const auto* reduce = op.as<Reduce>();
    if (!feeds_conv[op.output()] || !is_real(result.dtype) || op.as<Nms>() != nullptr) continue;
    result.dtype = DType::f16;
    if (reduce != nullptr || (op.as<Map>() != nullptr && !moved_by(op))) continue;
    // Of a Conv this marks the residuals too.
    for (const ValueId id : inputs_of(op)) {
      feeds_conv[id] =
          feeds_conv[id] || conv == nullptr || element_count(graph[id].shape) >= element_count(result.shape);
    }
  }
}

}  // namespace foveal::passes
