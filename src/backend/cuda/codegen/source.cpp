#include "backend/cuda/codegen/source.h"

#include <algorithm>
#include <numeric>

#include "ir/axis_group.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

/// A few vectors that go unused cost less than reading one by its elements. The three padded taps of a 3-D
/// convolution take four selects.
constexpr int kMostSelects = 4;
/// A narrower vector saves too little to be fetched where it may go unused.
constexpr int kLeastSpareWidth = 4;

ValueId source_of(const Expr& load) { return static_cast<ValueId>(load->integer); }

/// Where a vector starts, if `address` runs through an aligned one as the lane does.
Expr vector_start(const Plan& plan, ValueId id, const Expr& address, const BodySpec& spec) {
  Expr start = address - index(spec.lane_axis, spec.width);
  const auto aligned = [&](int64_t stride) { return is_aligned(plan, id, stride, spec.width); };
  if (spec.width == 1) return start;
  const bool is_sum = start->fn == Fn::linear || start->fn == Fn::constant;
  const bool fits = is_sum && aligned(start->integer) && std::ranges::all_of(start->coefficients, aligned);
  return fits && !uses_axis(start, spec.lane_axis) ? start : Expr();
}

/// An address that needs no load and no result, so that it is known early.
bool is_static(const Expr& address) {
  return std::ranges::none_of(post_order(address),
                              [](const Expr& node) { return node->fn == Fn::load || node->fn == Fn::accumulator; });
}

/// Where to fetch a load's vector from, or null if its elements must be read one by one.
Expr fetched_start(const Plan& plan, const Expr& load, const BodySpec& spec) {
  const Expr address = plan.address(load);
  const int64_t reach = plan.reach(source_of(load));
  Expr start = vector_start(plan, source_of(load), address, spec);
  if (!start || !is_static(start)) return {};
  if (address->range.within(0, reach - 1)) return start;
  // A vector that lies wholly outside its tensor may hold anything. One that lies partly outside must not move.
  const bool is_whole = spec.width >= kLeastSpareWidth && reach > 0 && reach % spec.width == 0 &&
                        floor_mod(start, spec.width) == integer(0);
  return is_whole ? min(max(start, integer(0)), integer(reach - spec.width)) : Expr();
}

/// A caller's boolean may be any byte, and the range of a load lets a position go unclamped.
std::string as_read(DType dtype, const std::string& element) {
  return dtype == DType::boolean ? element + " != 0" : element;
}

/// Terms are gathered in their own type, which must hold more than any one of them.
const char* widest_type_of(const Expr& term) { return term->kind == Kind::real ? "float" : "long long"; }

/// Whether nothing in it can turn an error in the last bit into a whole step.
bool is_continuous(const Expr& root) {
  return std::ranges::none_of(post_order(root), [](const Expr& node) {
    const bool takes_real = !node->args.empty() && node->args[0]->kind == Kind::real;
    return takes_real &&
           (node->kind == Kind::integer || node->fn == Fn::fmod || (node->fn >= Fn::floor && node->fn <= Fn::round));
  });
}

}  // namespace

std::string_view type_of(DType dtype) {
  constexpr std::array<std::string_view, 7> kTypes = {"float",       "Half",          "long long",    "int",
                                                      "signed char", "unsigned char", "unsigned char"};
  return kTypes.at(static_cast<size_t>(dtype));
}

bool is_aligned(const Plan& plan, ValueId id, int64_t stride, int width) {
  const auto elements = std::min<int64_t>(width, 16 / static_cast<int64_t>(size_of(plan.graph[id].dtype)));
  return stride % elements == 0 && plan.placement(id).offset % elements == 0;
}

int coalesced_loads(const Plan& plan, const Expr& body, size_t axis, size_t rank) {
  const Index first(rank, integer(0));
  Index second = first;
  second[axis] = integer(1);
  return static_cast<int>(std::ranges::count_if(loads(body), [&](const Expr& load) {
    const Expr address = plan.address(load);
    return (substitute(address, second) - substitute(address, first))->range.within(-1, 1);
  }));
}

bool fetches_vectors(const Plan& plan, const BodySpec& spec) {
  return std::ranges::all_of(loads(spec.value), [&](const Expr& load) {
    return !uses_axis(load, spec.lane_axis) || fetched_start(plan, load, spec);
  });
}

std::vector<size_t> axes_in_memory_order(const Plan& plan, ValueId id) {
  std::vector<size_t> axes(plan.graph[id].shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, std::greater{}, [&](size_t axis) { return plan.placement(id).strides[axis]; });
  return axes;
}

Index memory_order(const Plan& plan, ValueId id, const Expr& flat) {
  const Shape& shape = plan.graph[id].shape;
  AxisGroup all;
  for (const size_t axis : axes_in_memory_order(plan, id)) all.add(axis, shape[axis]);
  Index at(shape.size());
  all.place(flat, at);
  return at;
}

void Source::set(std::string_view name, int64_t value) {
  declare(fmt::format("static constexpr {} {} = {};", value > INT32_MAX ? "long long" : "int", name, value));
}

void Source::set_flag(std::string_view name, bool value) {
  declare(fmt::format("static constexpr bool {} = {};", name, value));
}

void Source::declare(std::string_view declaration) { constants_ += fmt::format("  {}\n", declaration); }

void Source::set_index_type(int64_t largest) {
  // The margin is for the threads of the last block, and for positions in the padding.
  declare(largest < INT32_MAX / 2 ? "using Index = int;" : "using Index = long long;");
}

int Source::slot_of(ValueId id) const { return static_cast<int>(std::ranges::find(tensors_, id) - tensors_.begin()); }

std::string Source::scalar_load(ExpressionWriter& writer, const Expr& load) {
  const ValueId id = source_of(load);
  const Expr address = min(max(plan_.address(load), integer(0)), integer(plan_.reach(id) - 1));
  const int slot = slot_of(id);
  const DType dtype = plan_.graph[id].dtype;
  return as_read(dtype,
                 fmt::format("widen(tensors.template get<{}>({})[{}])", type_of(dtype), slot, writer.write(address)));
}

std::string Source::computing_members(const BodySpec& spec, bool is_rounded) {
  std::vector<Expr> fetched;
  std::string operands;
  std::string fetches;
  ExpressionWriter fetcher(spec.lane_axis, false, nullptr);
  for (const Expr& load : early_loads(spec.value, spec.width >= kLeastSpareWidth ? kMostSelects : 0)) {
    const ValueId id = source_of(load);
    const Expr start = fetched_start(plan_, load, spec);
    if (!start) continue;
    const std::string_view type = type_of(plan_.graph[id].dtype);
    const int slot = slot_of(id);
    operands += fmt::format(" Vector<{}, {}> v{};", type, spec.width, fetched.size());
    fetches += fmt::format("load_vector<{}>(tensors.template get<{}>({}) + {}), ", spec.width, type, slot,
                           fetcher.write(start));
    fetched.push_back(load);
  }
  ExpressionWriter computer(
      spec.lane_axis, is_rounded && is_continuous(spec.value), [&](ExpressionWriter& writer, const Expr& load) {
        const auto place = std::ranges::find(fetched, load);
        if (place == fetched.end()) return scalar_load(writer, load);
        return as_read(plan_.graph[source_of(load)].dtype, fmt::format("operands.v{}[e]", place - fetched.begin()));
      });
  return fmt::format(
      "  static constexpr int kWidth = {width};\n"
      "  struct Operands {{{operands} }};\n"
      "  template <class T, class I>\n"
      "  static FOVEAL_DEVICE Operands fetch(const T& tensors, const I* at) {{\n{fetch}    return {{{fetches}}};\n  "
      "}}\n"
      "  template <class T, class I, class R>\n"
      "  static FOVEAL_DEVICE Value value(const T& tensors, const I* at, int e, const Operands& operands, R result) "
      "{{\n"
      "{value}  }}\n",
      fmt::arg("width", spec.width), fmt::arg("operands", operands), fmt::arg("fetch", fetcher.statements()),
      fmt::arg("fetches", fetches), fmt::arg("value", computer.returning(spec.value)));
}

void Source::add_body(std::string_view name, const BodySpec& spec) {
  const DType dtype = plan_.graph[spec.output].dtype;
  const Expr address = dot(spec.at, plan_.placement(spec.output).strides);
  structs_ += fmt::format(
      "struct {name} {{\n"
      "  using Output = {output};\n"
      "  using Value = {value_type};\n"
      "  static constexpr int kOutputSlot = {slot};\n"
      "  static constexpr bool kStoresVectors = {vectors};\n"
      "  static constexpr bool kAllowsInfinity = {infinity};\n"
      "  static constexpr bool kRefusesNan = {nan};\n"
      "{computing}"
      "  template <class I>\n"
      "  static FOVEAL_DEVICE {address_type} address(const I* at, int e) {{\n{address}  }}\n"
      "}};\n",
      fmt::arg("name", name), fmt::arg("output", type_of(dtype)), fmt::arg("value_type", type_of(spec.value)),
      fmt::arg("slot", slot_of(spec.output)),
      fmt::arg("vectors", static_cast<bool>(vector_start(plan_, spec.output, address, spec))),
      fmt::arg("infinity", spec.allows_infinity),
      fmt::arg("nan", is_real(dtype) && plan_.buffer(spec.output).space == Space::output),
      fmt::arg("computing", computing_members(spec, dtype == DType::f16)), fmt::arg("address_type", type_of(address)),
      fmt::arg("address", ExpressionWriter(spec.lane_axis, false, nullptr).returning(address)));
}

void Source::add_vector_term(std::string_view name, const BodySpec& spec, std::string_view members) {
  structs_ += fmt::format("struct {} {{\n  using Value = {};\n  {}\n{}}};\n", name, widest_type_of(spec.value), members,
                          computing_members(spec, false));
}

void Source::add_term(std::string_view name, const Expr& value, std::string_view members, bool is_rounded) {
  ExpressionWriter computer(-1, is_rounded && is_continuous(value),
                            [&](ExpressionWriter& writer, const Expr& load) { return scalar_load(writer, load); });
  structs_ += fmt::format(
      "struct {} {{\n  using Value = {};\n  {}\n  template <class T, class I>\n"
      "  static FOVEAL_DEVICE Value value(const T& tensors, const I* at, float result = 0) {{\n{}  }}\n}};\n",
      name, widest_type_of(value), members, computer.returning(value));
}

Kernel Source::finish(const Entry& entry) const {
  const bool has_payload = !entry.payload.empty();
  Kernel kernel{.threads = entry.threads, .tensors = tensors_};
  kernel.source = fmt::format(
      "#include \"backend/cuda/kernels/{header}\"\n"
      "using namespace foveal;\nusing namespace foveal::kernels;\n"
      "struct P {{\n  static constexpr int kThreads = {threads};\n{constants}}};\n{structs}"
      "extern \"C\" __global__ void __launch_bounds__({threads}{least_blocks})\n"
      "{entry}(FOVEAL_ARGUMENT Launch launch, FOVEAL_ARGUMENT Tensors<{tensors}> tensors{parameter}) {{\n"
      "  {call}(launch, tensors{argument});\n}}\n",
      fmt::arg("header", entry.header), fmt::arg("threads", entry.threads), fmt::arg("constants", constants_),
      fmt::arg("least_blocks", entry.spends_registers ? ", 1" : ""), fmt::arg("structs", structs_),
      fmt::arg("entry", kEntryPoint), fmt::arg("tensors", tensors_.size()),
      fmt::arg("parameter", has_payload ? fmt::format(", FOVEAL_ARGUMENT {} payload", entry.payload) : ""),
      fmt::arg("call", entry.call), fmt::arg("argument", has_payload ? ", payload" : ""));
  return kernel;
}

}  // namespace foveal::backend::cuda
