#pragma once

#include "import/ops/node.h"

namespace foveal::importer::ops {

/// As the operator MatMul. A constant matrix on the right makes it a Conv.
ValueId matrix_product(const Node& node, ValueId left, ValueId right);

}  // namespace foveal::importer::ops
