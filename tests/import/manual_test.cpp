// docs/operators.md is made from the operator tables. With FOVEAL_WRITE_DOCS set, this test rewrites it.
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>

#include "base/system.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

constexpr const char* kManual = "docs/operators.md";

constexpr const char* kIntroduction = R"(# Operators

<!-- Generated from src/import/ops by `FOVEAL_WRITE_DOCS=1 build/test_import --gtest_filter='Manual.*'`. -->

These {} operator types run on both devices, from opset 7 on. One error lists all of a model's others, each with the name
of a node. A node with an attribute, input or output that is not supported is refused too.

Inputs are numbered from 0. One that is *needed at import* must be computed from constants, from shapes, or from short
inputs of the model, whose values then [choose the plan](models.md#shapes).
[Adding operators](adding-operators.md) shows how to extend the list.
)";

std::string section_for(const Family& family) {
  std::string plain;
  std::string rows;
  for (const auto& [type, entry] : family.operators) {
    std::string deciding;
    for (const size_t input : entry.deciding) deciding += fmt::format("{}{}", deciding.empty() ? "" : ", ", input);
    if (deciding.empty() && entry.limits.empty()) {
      plain += fmt::format("{}{}", plain.empty() ? "\n" : ", ", type);
    } else {
      rows += fmt::format("| {} | {} | {} |\n", type, deciding, entry.limits);
    }
  }
  return fmt::format("\n## {}\n{}{}{}{}", family.title, plain, plain.empty() ? "" : "\n",
                     rows.empty() ? "" : "\n| Operator | Inputs needed at import | Limits |\n|---|---|---|\n", rows);
}

TEST(Manual, IsCurrent) {
  size_t count = 0;
  std::string sections;
  for (const Family& family : families()) {
    count += family.operators.size();
    sections += section_for(family);
  }
  const std::string manual = fmt::format(kIntroduction, count) + sections;
  if (environment("FOVEAL_WRITE_DOCS")) std::ofstream(kManual, std::ios::binary) << manual;
  std::ifstream file(kManual, std::ios::binary);
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}), manual) << "set FOVEAL_WRITE_DOCS=1 to rewrite it";
}

}  // namespace
}  // namespace foveal::importer::ops
