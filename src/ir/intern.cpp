#include "ir/intern.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "ir/budget.h"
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

/// Every node is one of these.
struct Interned : Node {
  int depth = 1;
  std::weak_ptr<const Node> owner;
  Interned* next = nullptr;  ///< among those that wait to be freed
  mutable std::atomic<bool> has_references = false;
  mutable std::vector<Reference> references;  ///< set once, under the table's lock
};

/// With its entry in the table.
double bytes_of(const Node& node) { return static_cast<double>(288 + 24 * node.args.size()); }
double bytes_of(const std::vector<Reference>& references) {
  return static_cast<double>(sizeof(Reference) * references.capacity());
}

/// Freeing a node frees its arguments. They wait in a list, since a long chain of them would exhaust the stack.
void free_in_turn(Interned* node) {
  thread_local Interned* waiting = nullptr;
  thread_local bool is_freeing = false;
  node->next = std::exchange(waiting, node);
  if (std::exchange(is_freeing, true)) return;
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next);
  is_freeing = false;
}

/// Every living node. A node leaves the table before it is freed, so the plain pointers are valid under the lock.
/// The addressing is open and the entries have the hashes, so that a search touches no node but the one it finds.
class Table {
 public:
  std::mutex mutex;

  std::shared_ptr<const Node> find(const Node& node) const {
    for (size_t place = wrapped(node.hash); entries_[place].node != nullptr; place = wrapped(place + 1)) {
      const auto [hash, other] = entries_[place];
      if (hash != node.hash || !same(*other, node)) continue;
      if (auto living = other->owner.lock()) return living;
    }
    return nullptr;
  }

  void add(const Interned* node) {
    if (2 * count_ == entries_.size()) {
      for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(4 * count_))) {
        if (entry.node != nullptr) put(entry);
      }
    }
    put({node->hash, node});
    ++count_;
  }

  void remove(const Interned* node) {
    size_t gap = place_of({node->hash, node});
    if (entries_[gap].node == nullptr) return;  // memory ran out before it was added
    for (size_t place = wrapped(gap + 1); entries_[place].node != nullptr; place = wrapped(place + 1)) {
      const bool is_found_past_gap = wrapped(place - entries_[place].hash) >= wrapped(place - gap);
      if (is_found_past_gap) entries_[std::exchange(gap, place)] = entries_[place];
    }
    entries_[gap] = {};
    --count_;
  }

 private:
  struct Entry {
    uint64_t hash = 0;
    const Interned* node = nullptr;
  };

  size_t wrapped(uint64_t place) const { return place & (entries_.size() - 1); }
  void put(const Entry& entry) { entries_[place_of(entry)] = entry; }

  /// Where it is, or else where it would go.
  size_t place_of(const Entry& entry) const {
    size_t place = wrapped(entry.hash);
    while (entries_[place].node != nullptr && entries_[place].node != entry.node) place = wrapped(place + 1);
    return place;
  }

  std::vector<Entry> entries_ = std::vector<Entry>(1024);
  size_t count_ = 0;
};

Table& table() {
  static auto* const instance = new Table;  // never destroyed: static objects may hold expressions
  return *instance;
}

void release(Interned* node) {
  {
    const std::lock_guard lock(table().mutex);
    table().remove(node);
  }
  Budget::give_back(bytes_of(*node) + bytes_of(node->references));
  free_in_turn(node);
}

}  // namespace

Expr intern(Node node) {
  Budget::spend({.bytes = bytes_of(node), .work = static_cast<double>(32 + node.args.size())});
  node.hash = hash_of(node);
  int depth = 1;
  for (const Expr& arg : node.args) depth = std::max(depth, depth_of(arg) + 1);
  // These outlive the lock, which `release` takes if memory runs out below.
  std::unique_ptr<Interned, void (*)(Interned*)> fresh(nullptr, release);
  std::shared_ptr<Interned> made;
  const std::lock_guard lock(table().mutex);
  if (auto living = table().find(node)) {
    Budget::give_back(bytes_of(node));
    return Expr(std::move(living));
  }
  fresh.reset(new Interned{std::move(node), depth});
  made = std::move(fresh);
  made->owner = made;
  table().add(made.get());
  return Expr(std::move(made));
}

int depth_of(const Expr& expr) { return static_cast<const Interned*>(expr.get())->depth; }

std::span<const Reference> kept_references(const Expr& expr, std::vector<Reference> (*find)(const Expr&)) {
  const auto& node = *static_cast<const Interned*>(expr.get());
  if (node.has_references) return node.references;
  const std::lock_guard lock(table().mutex);
  if (node.has_references) return node.references;
  std::vector<Reference> found = find(expr);
  Budget::spend({.bytes = bytes_of(found)});
  node.references = std::move(found);
  node.has_references = true;
  return node.references;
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
