#include <fmt/format.h>

#include <unordered_map>

#include "ir/graph.h"

namespace foveal::ir {
namespace {

std::string text_of(const Node& node, const std::vector<std::string>& args) {
  switch (node.fn) {
    case Fn::constant: return node.kind == Kind::real ? fmt::format("{}f", node.real) : std::to_string(node.integer);
    case Fn::index: return fmt::format("i{}", node.integer);
    case Fn::accumulator: return node.integer == 0 ? "acc" : fmt::format("s{}", node.integer - 1);
    case Fn::load: return fmt::format("v{}[{}]", node.integer, fmt::join(args, ", "));
    case Fn::linear: {
      std::vector<std::string> terms;
      for (size_t i = 0; i < args.size(); ++i) {
        terms.push_back(node.coefficients[i] == 1 ? args[i] : fmt::format("{}*{}", node.coefficients[i], args[i]));
      }
      if (node.integer != 0) terms.push_back(std::to_string(node.integer));
      return fmt::format("{}", fmt::join(terms, " + "));
    }
    default: return fmt::format("{}({})", name_of(node.fn), fmt::join(args, ", "));
  }
}

std::string text_of(const RowMap& rows) {
  std::string text = fmt::format("along {}: ", rows.axis);
  for (const auto& [reducer, term] : rows.statistics)
    text += fmt::format("{} of {}, ", name_of(reducer), to_string(term));
  return text + "then " + to_string(rows.body);
}

std::string text_of(const Primitive& primitive) {
  return std::visit(Overloaded{
                        [](const Map& map) { return to_string(map.body); },
                        [](const Reduce& reduce) {
                          return fmt::format("{} over {} of {} then {}", name_of(reduce.reducer),
                                             foveal::to_string(reduce.extents), to_string(reduce.body),
                                             to_string(reduce.epilogue));
                        },
                        [](const Conv& conv) {
                          return fmt::format("v{} {} groups {} then {}", conv.input, to_string(conv.window),
                                             conv.groups, to_string(conv.epilogue));
                        },
                        [](const Pool& pool) {
                          return fmt::format("{} v{} {}", pool.pooling == Pooling::max ? "max" : "average", pool.input,
                                             to_string(pool.window));
                        },
                        [](const TopK& top) { return fmt::format("v{}", top.input); },
                        [](const RowMap& rows) { return text_of(rows); },
                        [](const Attention& attention) {
                          return fmt::format("v{}, v{}, v{} by {}", attention.queries, attention.keys, attention.values,
                                             to_string(attention.logit));
                        },
                        [](const Concat& concat) {
                          return fmt::format("v{} along {}", fmt::join(concat.pieces, ", v"), concat.axis);
                        },
                        [](const Resample& resample) { return std::string(resample.bgr ? "bgr" : "rgb"); },
                        [](const Nms& nms) { return fmt::format("v{}, v{}, v{}", nms.boxes, nms.scores, nms.classes); },
                        [](const Masks& masks) {
                          return fmt::format("v{}, v{}, v{}", masks.boxes, masks.coefficients, masks.prototypes);
                        },
                    },
                    primitive);
}

}  // namespace

std::string to_string(const Expr& expr) {
  const std::vector<Expr> order = post_order(expr);
  std::unordered_map<const Node*, int> uses;
  for (const Expr& node : order) {
    for (const Expr& arg : node->args) ++uses[arg.get()];
  }
  // Shared parts get names, or the text could grow exponentially.
  std::string definitions;
  int named = 0;
  std::unordered_map<const Node*, std::string> texts;
  for (const Expr& node : order) {
    std::vector<std::string> args;
    for (const Expr& arg : node->args) args.push_back(texts.at(arg.get()));
    std::string text = text_of(*node.get(), args);
    if (uses[node.get()] > 1 && !args.empty()) {
      definitions += fmt::format("t{} = {}; ", named, text);
      text = fmt::format("t{}", named++);
    }
    texts[node.get()] = std::move(text);
  }
  return definitions + texts.at(expr.get());
}

std::string to_string(const Window& window) {
  const auto& [y, x] = window;
  return fmt::format("{}x{} stride {},{} dilation {},{} pad {},{},{},{}", y.size, x.size, y.stride, x.stride,
                     y.dilation, x.dilation, y.pad_before, x.pad_before, y.pad_after, x.pad_after);
}

std::string to_string(const Graph& graph) {
  const auto declare = [&](ValueId id) {
    return fmt::format("v{}: {} {}{}", id, name_of(graph[id].dtype), foveal::to_string(graph[id].shape),
                       graph[id].is_handed_on ? ", handed on" : "");
  };
  std::string text;
  for (const Port& port : graph.inputs) text += fmt::format("{} = input {}\n", declare(port.value), port.name);
  for (const Op& op : graph.ops) {
    for (const ValueId id : op.outputs) text += declare(id) + (id == op.outputs.back() ? " = " : ", ");
    text += fmt::format("{} {}\n", name_of(op.primitive), text_of(op.primitive));
  }
  for (const Port& port : graph.outputs) text += fmt::format("output {} = v{}\n", port.name, port.value);
  return text;
}

}  // namespace foveal::ir
