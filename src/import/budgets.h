// What loading may spend. It is in proportion to what the files hold, never to what they describe.
#pragma once

#include "import/onnx/model.h"
#include "ir/budget.h"

namespace foveal::importer {

/// For the nodes that functions and layers expand to, and for external data that is read more than once.
constexpr ir::Cost kReadingBudget = {.bytes = 1 << 29, .work = 1 << 29};

/// Tensors may share their external data, but not so often that a small file fills the memory. So `budget`, which
/// begins as kReadingBudget, grows once for each data file.
onnx::Model read_onnx(std::span<const std::byte> bytes, const onnx::DataSource& data, ir::Budget& budget);

/// For constants that are folded, tables, and the nodes that loops expand to.
ir::Cost lowering_budget(const onnx::Model& model);

/// These charge the budget for a copy, without any tensor's elements and any subgraph's nodes.
void spend_on_name(std::string_view name);
void spend_on(const std::vector<std::string>& names);
void spend_on_value(const onnx::Attribute::Value& value);
void spend_on(const std::vector<onnx::Attribute>& attributes);
void spend_on(const onnx::Node& node);

}  // namespace foveal::importer
