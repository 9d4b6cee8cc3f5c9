#include "tools/profile/steps.h"

#include "backend/call_trace.h"

namespace foveal::tools::profiling {
namespace {

/// Counts what a step has to do by its definition, however its kernel goes about it.
class WorkCounter {
 public:
  WorkCounter(const ir::Graph& graph, const ir::Op& op, bool is_reduced)
      : graph_(graph), results_(elements(op.output())), weight_bytes_(is_reduced ? 2 : 4) {
    for (const ir::ValueId output : op.outputs) written_ += elements(output) * element_bytes(output);
    std::visit([this](const auto& primitive) { count(primitive); }, op.primitive);
  }

  double flops() const { return flops_; }
  /// Each element once, as if the caches were cold at the start and never full.
  double bytes() const {
    double sum = written_ + weights_ * weight_bytes_;
    for (const auto& [id, reads] : reads_) sum += std::min(reads, elements(id)) * element_bytes(id);
    return sum;
  }

 private:
  double elements(ir::ValueId id) const { return static_cast<double>(element_count(graph_[id].shape)); }
  double element_bytes(ir::ValueId id) const {
    return graph_[id].is_handed_on ? 0 : static_cast<double>(size_of(graph_[id].dtype));
  }
  void read_whole(ir::ValueId id) { reads_[id] += elements(id); }

  /// Any function of reals counts as one operation.
  void evaluate(const ir::Expr& expression, double times) {
    for (const ir::Expr& node : ir::post_order(expression)) {
      if (node->fn == ir::Fn::load) {
        reads_[static_cast<ir::ValueId>(node->integer)] += times;
      } else if (node->kind == ir::Kind::real && !node->args.empty() && node->fn < ir::Fn::select) {
        flops_ += times;
      }
    }
  }

  void count(const ir::Map& map) { evaluate(map.body, results_); }

  void count(const ir::Reduce& reduce) {
    const double terms = results_ * static_cast<double>(element_count(reduce.extents));
    flops_ += terms;
    evaluate(reduce.body, terms);
    evaluate(reduce.epilogue, results_);
  }

  void count(const ir::RowMap& map) {
    for (const ir::RowMap::Statistic& statistic : map.statistics) {
      flops_ += results_;
      evaluate(statistic.term, results_);
    }
    evaluate(map.body, results_);
  }

  /// Only the multiply-adds, as is the custom, so that the rate can be held against that of the tensor cores.
  void count(const ir::Conv& conv) {
    evaluate(conv.epilogue, results_);
    weights_ = static_cast<double>(conv.weights.size());
    flops_ = 2 * results_ * weights_ / static_cast<double>(std::max<int64_t>(conv.weights.shape().front(), 1));
    read_whole(conv.input);
  }

  void count(const ir::Attention& attention) {
    const Shape& keys = graph_[attention.keys].shape;
    const double queries = elements(attention.queries) / static_cast<double>(keys[3]);
    evaluate(attention.logit, queries * static_cast<double>(keys[2]));
    flops_ = 2 * static_cast<double>(keys[2]) * (elements(attention.queries) + results_);
    for (const ir::ValueId id : {attention.queries, attention.keys, attention.values}) read_whole(id);
  }

  void count(const ir::Pool& pool) {
    flops_ = results_ * static_cast<double>(pool.window.y.size * pool.window.x.size);
    read_whole(pool.input);
  }

  void count(const ir::TopK& top) { read_whole(top.input); }

  /// The work of Resample, Nms and Masks depends on the frame.
  void count(const auto& /*primitive*/) { written_ = 0; }

  const ir::Graph& graph_;
  const double results_;
  const double weight_bytes_;
  double flops_ = 0;
  double written_ = 0;
  double weights_ = 0;
  std::map<ir::ValueId, double> reads_;
};

/// A product's step may begin with a node that only selects its input, such as a Split.
std::string name_of_step(const Profile::Step& step) {
  constexpr std::array<std::string_view, 3> kProducts = {"Conv", "Gemm", "MatMul"};
  const auto multiplies = [&](const ir::Origin& node) {
    return std::ranges::any_of(kProducts, [&](std::string_view type) { return node.type.starts_with(type); });
  };
  auto chief = std::ranges::find_if(step.nodes, multiplies);
  if (chief == step.nodes.end()) chief = step.nodes.begin();
  return chief == step.nodes.end() || chief->name.empty() ? step.kernel : chief->name;
}

std::optional<double> percent_of_peak(double rate, double peak) {
  return rate > 0 && peak > 0 ? std::optional(100 * rate / peak) : std::nullopt;
}

}  // namespace

std::vector<Profile::Step> profile_steps(runtime::Context& context, const backend::Peaks& peaks) {
  const backend::Program& program = context.model().program();
  const ir::Plan& plan = program.plan();
  const std::vector<Activity> activities = backend::activities_of(plan);
  const std::vector<double> times = context.time_steps();
  std::vector<Profile::Step> steps;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    Profile::Step& step = steps.emplace_back();
    step.activity = activities[i];
    step.kernel = program.kernel_name(i);
    for (const int origin : plan.origins_of(plan.steps[i]))
      step.nodes.push_back(plan.graph.origins[static_cast<size_t>(origin)]);
    step.name = name_of_step(step);
    const backend::KernelFacts facts = program.kernel_facts(i);
    const bool is_reduced = facts.on_tensor_cores || facts.in_bf16;
    step.on_tensor_cores = facts.on_tensor_cores;
    step.microseconds = std::max(times.at(i), 0.0);
    for (const ir::Op& op : plan.ops_of(plan.steps[i])) {
      const WorkCounter work(plan.graph, op, is_reduced);
      step.flops += work.flops();
      step.bytes += work.bytes();
    }
    step.flops_percent =
        percent_of_peak(step.per_second(step.flops), is_reduced ? peaks.reduced_flops : peaks.fp32_flops);
    step.bytes_percent = percent_of_peak(step.per_second(step.bytes), peaks.bytes);
  }
  return steps;
}

}  // namespace foveal::tools::profiling
