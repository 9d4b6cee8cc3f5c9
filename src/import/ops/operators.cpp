#include "import/ops/operators.h"

namespace foveal::importer::ops {

const OperatorTable& operators() {
  static const OperatorTable table = [] {
    OperatorTable all;
    for (const auto family :
         {activation_operators, arithmetic_operators, constant_operators, convolution_operators, indexing_operators,
          layout_operators, logic_operators, matrix_operators, normalisation_operators, pooling_operators,
          ranking_operators, reduction_operators, resize_operators}) {
      all.merge(family());
    }
    return all;
  }();
  return table;
}

}  // namespace foveal::importer::ops
