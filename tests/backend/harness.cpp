#include "backend/harness.h"

#include <algorithm>
#include <map>

#include "backend/variable.h"
#include "base/system.h"
#include "ir/evaluate.h"
#include "passes/pipeline.h"

namespace foveal::test {
namespace {

struct Drawn {
  std::unique_ptr<Cases> cases;
  std::vector<Tensor> expected;
};

/// The evaluator takes longer than any device, so all devices share its answers.
const Drawn& draw(void (*make)(Cases&), int seed) {
  static std::map<std::pair<uintptr_t, int>, Drawn> drawn;
  Drawn& entry = drawn[{reinterpret_cast<uintptr_t>(make), seed}];
  if (entry.expected.empty()) {
    entry.cases = std::make_unique<Cases>(seed);
    make(*entry.cases);
    entry.expected = ir::evaluate(entry.cases->graph, entry.cases->inputs);
  }
  return entry;
}

Tolerance tolerance_in(backend::Precision precision, const Accuracy& accuracy) {
  if (precision == backend::Precision::fp32) return accuracy.fp32;
  // BF16 has three bits fewer than FP16.
  const double factor = precision == backend::Precision::bf16 ? 8 : 1;
  return {factor * accuracy.fp16.absolute, factor * accuracy.fp16.relative};
}

std::string descriptions_of(const Cases& cases) {
  std::string text;
  for (const ir::Origin& origin : cases.graph.origins) text += "\n  " + origin.name;
  return text;
}

std::string device_name(const ::testing::TestParamInfo<Device>& info) { return info.param.name; }

}  // namespace

void for_each_draw(void (*make)(Cases&), const std::function<void(const Cases&, const std::vector<Tensor>&)>& check) {
  const int rounds = std::stoi(environment("FOVEAL_TEST_ROUNDS").value_or("1"));
  const int first_seed = std::stoi(environment("FOVEAL_TEST_SEED").value_or("1"));
  for (int seed = first_seed; seed < first_seed + rounds; ++seed) {
    SCOPED_TRACE(fmt::format("FOVEAL_TEST_SEED={}", seed));
    const auto& [cases, expected] = draw(make, seed);
    try {
      check(*cases, expected);
    } catch (const Error& error) {
      // Left to GoogleTest, it would come without the seed.
      ADD_FAILURE() << error.what() << descriptions_of(*cases);
    }
  }
}

Compiled::Compiled(const backend::Backend& backend, const Cases& cases, const ir::Target& target)
    : backend_(backend),
      cases_(cases),
      program_(backend.compile(passes::make_plan(cases.graph, target))),
      executor_(program_->make_executor()) {}

std::vector<Tensor> Compiled::run(const std::vector<Tensor>& inputs, const ir::CallData& data,
                                  Bindings::Placement placement) {
  const Bindings bindings(backend_, cases_.graph, inputs, placement);
  executor_->enqueue(bindings.call(data));
  executor_->wait();
  return bindings.outputs();
}

void Compiled::compare(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) const {
  ASSERT_FALSE(expected.empty());
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    const auto& [origin, accuracy] = cases_.expectations.at(i);
    if (const auto difference = mismatch(actual[i], expected[i], tolerance_in(backend_.precision(), accuracy))) {
      ADD_FAILURE() << cases_.graph.origins.at(static_cast<size_t>(origin)).name << "\n  output " << i << ": "
                    << *difference << kernels_of(origin);
    }
  }
}

void Compiled::check(const std::vector<Tensor>& inputs, const ir::CallData& data, Bindings::Placement placement) {
  compare(run(inputs, data, placement), ir::evaluate(cases_.graph, inputs, data));
}

std::optional<std::string> Compiled::numeric_error(const std::vector<Tensor>& inputs, const ir::CallData& data) {
  try {
    run(inputs, data);
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::numeric) throw;
    return error.what();
  }
}

std::string Compiled::kernels_of(int origin) const {
  const ir::Plan& plan = program_->plan();
  std::string text;
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const std::vector<int> origins = plan.origins_of(plan.steps[step]);
    if (std::binary_search(origins.begin(), origins.end(), origin)) {
      text += fmt::format("\n  step {}: {}", step, program_->kernel_name(step));
    }
  }
  return text;
}

void Backend::SetUp() {
  if (const auto reason = reason_to_skip(GetParam())) GTEST_SKIP() << *reason;
  backend_ = open(GetParam());
}

std::vector<Memory> Backend::memories() {
  if (GetParam().gpu) return {Memory::host, Memory::pinned, Memory::device};
  return {Memory::host};
}

void Backend::check(void (*make)(Cases&)) const {
  for_each_draw(make, [&](const Cases& cases, const std::vector<Tensor>& expected) { check_twice(cases, expected); });
}

void Backend::check_rivals(void (*make)(Cases&), int count) const {
  if (!GetParam().gpu) GTEST_SKIP() << "the CPU does not tune";
  for (int rank = 1; rank < count; ++rank) {
    const Variable candidate("FOVEAL_CANDIDATE", std::to_string(rank));
    check(make);
  }
}

void Backend::check_twice(const Cases& cases, const std::vector<Tensor>& expected) const {
  Compiled compiled(*backend_, cases);
  // In the device's own memory the guard bands lie against what the kernels touch.
  const std::vector<Tensor> first = compiled.run(cases.inputs, {}, {memories().back()});
  compiled.compare(first, expected);
  // A second call starts from what the first left in the arena.
  const std::vector<Tensor> second = compiled.run(cases.inputs);
  for (size_t i = 0; i < first.size(); ++i) {
    EXPECT_EQ(mismatch(second[i], first[i]), std::nullopt) << "output " << i << " changed on the second call";
  }
}

INSTANTIATE_TEST_SUITE_P(, Backend, ::testing::ValuesIn(devices()), device_name);
INSTANTIATE_TEST_SUITE_P(, Convolution, ::testing::ValuesIn(convolution_devices()), device_name);

}  // namespace foveal::test
