#include "ir/intern.h"

#include <bit>
#include <cmath>
#include <mutex>
#include <unordered_map>

#include "base/error.h"
#include "ir/portable/scalar.h"

namespace foveal::ir {
namespace {

uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
  return hash ^ (hash >> 29);
}

uint64_t hash_of(const Node& node) {
  uint64_t hash = mix(static_cast<uint64_t>(node.fn) * 2 + static_cast<uint64_t>(node.kind) + 1,
                      std::bit_cast<uint32_t>(node.real));
  for (const int64_t word : {node.integer, node.range.low, node.range.high}) {
    hash = mix(hash, static_cast<uint64_t>(word));
  }
  for (const Expr& arg : node.args) hash = mix(hash, arg->hash);
  for (const int64_t coefficient : node.coefficients) hash = mix(hash, static_cast<uint64_t>(coefficient));
  return hash;
}

bool same(const Node& a, const Node& b) {
  return a.fn == b.fn && a.kind == b.kind && std::bit_cast<uint32_t>(a.real) == std::bit_cast<uint32_t>(b.real) &&
         a.integer == b.integer && a.range == b.range && a.args == b.args && a.coefficients == b.coefficients;
}

/// Every living node. A node leaves the table before it is freed, so the plain pointers are valid under the lock.
struct Table {
  struct Entry {
    const Node* node;
    std::weak_ptr<const Node> owner;
  };
  std::mutex mutex;
  std::unordered_multimap<uint64_t, Entry> entries;
};

Table& table() {
  static auto* const instance = new Table;  // never destroyed: static objects may hold expressions
  return *instance;
}

void release(const Node* node) {
  {
    const std::lock_guard lock(table().mutex);
    auto entry = table().entries.equal_range(node->hash).first;
    while (entry->second.node != node) ++entry;
    table().entries.erase(entry);
  }
  delete node;
}

}  // namespace

Expr intern(Node node) {
  node.hash = hash_of(node);
  const std::lock_guard lock(table().mutex);
  for (auto [entry, end] = table().entries.equal_range(node.hash); entry != end; ++entry) {
    if (!same(*entry->second.node, node)) continue;
    if (auto living = entry->second.owner.lock()) return Expr(std::move(living));
  }
  std::shared_ptr<const Node> made(new Node(std::move(node)), release);
  table().entries.emplace(made->hash, Table::Entry{made.get(), made});
  return Expr(std::move(made));
}

float compute(Fn fn, float a, float b) {
  switch (fn) {
    case Fn::add: return a + b;
    case Fn::sub: return a - b;
    case Fn::mul: return a * b;
    case Fn::div: return a / b;
    case Fn::pow: return std::pow(a, b);
    case Fn::fmod: return std::fmod(a, b);
    case Fn::min: return portable::minimum(a, b);
    case Fn::max: return portable::maximum(a, b);
    case Fn::less: return a < b ? 1.0F : 0.0F;
    case Fn::less_equal: return a <= b ? 1.0F : 0.0F;
    case Fn::equal: return a == b ? 1.0F : 0.0F;
    case Fn::abs: return std::fabs(a);
    case Fn::exp: return std::exp(a);
    case Fn::log: return std::log(a);
    case Fn::sqrt: return std::sqrt(a);
    case Fn::tanh: return std::tanh(a);
    case Fn::erf: return std::erf(a);
    case Fn::sigmoid: return portable::sigmoid(a);
    case Fn::sin: return std::sin(a);
    case Fn::cos: return std::cos(a);
    case Fn::floor: return std::floor(a);
    case Fn::ceil: return std::ceil(a);
    case Fn::round: return std::nearbyint(a);
    default: fail(ErrorKind::internal, "internal error: {} does not take reals", name_of(fn));
  }
}

int64_t compute(Fn fn, int64_t a, int64_t b) {
  switch (fn) {
    case Fn::floor_div: return portable::floor_div(a, b);
    case Fn::floor_mod: return portable::floor_mod(a, b);
    case Fn::add: return wrapping_add(a, b);
    case Fn::sub: return wrapping_add(a, portable::negated(b));
    case Fn::mul: return wrapping_mul(a, b);
    case Fn::div: return portable::truncating_div(a, b);
    case Fn::min: return std::min(a, b);
    case Fn::max: return std::max(a, b);
    case Fn::less: return a < b ? 1 : 0;
    case Fn::less_equal: return a <= b ? 1 : 0;
    case Fn::equal: return a == b ? 1 : 0;
    default: fail(ErrorKind::internal, "internal error: {} does not take integers", name_of(fn));
  }
}

}  // namespace foveal::ir
