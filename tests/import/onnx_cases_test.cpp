// ONNX's own node tests, as onnx 1.21 ships them in onnx/backend/test/data/node. Each must pass or be refused.
#include <gtest/gtest.h>

#include <iostream>
#include <set>

#include "base/system.h"
#include "import/lower.h"
#include "import/onnx/read_tensor.h"
#include "ir/evaluate.h"
#include "support/compare.h"

namespace foveal::importer {
namespace {

namespace fs = std::filesystem;

std::span<const std::byte> no_data(const std::string&) { fail(ErrorKind::model, "external data"); }

Tensor tensor_in(const fs::path& folder, const char* role, size_t number) {
  const SharedBytes file =
      map_file(folder / "test_data_set_0" / fmt::format("{}_{}.pb", role, number), ErrorKind::source);
  return onnx::read_tensor(onnx::reader_of(file.bytes), no_data).tensor;
}

Tensor as_type(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor converted(dtype, tensor.shape());
  for (int64_t i = 0; i < tensor.size(); ++i) converted.set_real(i, tensor.real_at(i));
  return converted;
}

/// The cases give weights and shapes as inputs. Those after the first `variable` become constants, as in an export.
void run_case(const fs::path& folder, size_t variable) {
  onnx::Model model = onnx::read_model(map_file(folder / "model.onnx", ErrorKind::source).bytes, no_data);
  check_support(model);
  onnx::sort_nodes(model);
  Shapes shapes;
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const DeclaredPort& port = model.inputs[i];
    const Tensor tensor = tensor_in(folder, "input", i);
    if (i >= variable) {
      model.weights[port.name] = tensor;
    } else {
      shapes[port.name] = tensor.shape();
      inputs.push_back(as_type(tensor, port.dtype));
    }
  }
  model.inputs.resize(inputs.size());

  const ir::Graph graph = lower(model, shapes);
  ir::verify(graph);
  const std::vector<Tensor> outputs = ir::evaluate(graph, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const bool half = outputs[i].dtype() == DType::f16;
    const Tensor expected = as_type(tensor_in(folder, "output", i), outputs[i].dtype());
    const auto difference =
        test::mismatch(outputs[i], expected, half ? test::Tolerance{1e-3, 2e-3} : test::Tolerance{1e-5, 1e-3});
    EXPECT_FALSE(difference) << folder.filename() << ", output " << i << ": " << difference.value_or("");
  }
}

TEST(OnnxCases, PassOrAreRefused) {
  const auto root = environment("FOVEAL_ONNX_CASES");
  if (!root) GTEST_SKIP() << "FOVEAL_ONNX_CASES does not name the folder of ONNX's node tests";
  const std::set<fs::path> folders{fs::directory_iterator(path_from_utf8(*root)), fs::directory_iterator()};
  int answered = 0;
  for (const fs::path& folder : folders) {
    std::string refusal;
    bool ran = false;
    for (const size_t variable : {SIZE_MAX, size_t{1}, size_t{0}}) {
      try {
        run_case(folder, variable);
        ran = true;
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::model) << folder.filename() << ": " << error.what();
        refusal = error.what();
      }
    }
    answered += ran ? 1 : 0;
    if (!ran) std::cout << "refused " << to_utf8(folder.filename()) << ": " << refusal << '\n';
  }
  std::cout << answered << " of " << folders.size() << " cases ran\n";
  EXPECT_GT(answered, 0);
}

}  // namespace
}  // namespace foveal::importer
