#include "ir/intern.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>
#include <mutex>
#include <utility>

#include "ir/budget.h"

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
         a.integer == b.integer && a.range == b.range && std::ranges::equal(a.args, b.args) &&
         std::ranges::equal(a.coefficients, b.coefficients);
}

/// Every node is one of these, in one block with its arguments and coefficients.
struct Interned : SharedNode {
  /// Most nodes are an argument of only one other, which is then found here and not in the table. A large graph's table
  /// does not stay in the cache, and the arguments of a new node are in it.
  mutable Interned* ward = nullptr;
  mutable uint32_t wards_in_table = 0;
  mutable std::atomic<bool> has_references = false;
  mutable std::vector<Reference> references;  ///< set once, under the table's lock
};

const Interned& interned(const SharedNode* node) { return *static_cast<const Interned*>(node); }

/// The argument that a node is the ward of: its deepest, which is the least likely to be shared. Null for a leaf.
const Interned* guardian_of(const Node& node) {
  return node.args.empty() ? nullptr : &interned(std::ranges::max_element(node.args, {}, depth_of)->get());
}

/// With its entry in the table.
double bytes_of(const Node& node) { return static_cast<double>(288 + 24 * node.args.size()); }
double bytes_of(const std::vector<Reference>& references) {
  return static_cast<double>(sizeof(Reference) * references.capacity());
}

Interned* make_node(const Node& content) {
  void* block = ::operator new(sizeof(Interned) + content.args.size_bytes() + content.coefficients.size_bytes());
  auto* node = new (block) Interned{{content}};
  auto* args = reinterpret_cast<Expr*>(node + 1);
  auto* coefficients =
      reinterpret_cast<int64_t*>(std::uninitialized_copy(content.args.begin(), content.args.end(), args));
  std::ranges::copy(content.coefficients, coefficients);
  node->args = {args, content.args.size()};
  node->coefficients = {coefficients, content.coefficients.size()};
  return node;
}

/// Freeing a node frees its arguments. They wait in a list, since a long chain of them would exhaust the stack.
/// A node without owners has no ward, so that field links the list.
void free_in_turn(Interned* node) {
  thread_local Interned* waiting = nullptr;
  thread_local bool is_freeing = false;
  node->ward = std::exchange(waiting, node);
  if (std::exchange(is_freeing, true)) return;
  while (waiting != nullptr) {
    Interned* next = std::exchange(waiting, waiting->ward);
    std::ranges::destroy(next->args);
    std::destroy_at(next);
    ::operator delete(next);
  }
  is_freeing = false;
}

/// Takes a share of `known` if it has this content, unless its last owner has gone and is about to free it.
bool claim(const Interned& known, const Node& content) {
  if (!same(known, content)) return false;
  uint32_t owners = known.owners.load(std::memory_order_relaxed);
  while (owners != 0 && !known.owners.compare_exchange_weak(owners, owners + 1, std::memory_order_relaxed)) {
  }
  return owners != 0;
}

/// The nodes that no guardian holds. A node leaves before it is freed, so the plain pointers are valid under the lock.
/// The addressing is open and the entries have the hashes, so that a search touches no node but the one it finds.
class Table {
 public:
  std::mutex mutex;  ///< for the wards too

  const Interned* take_share(const Node& content) const {
    for (size_t place = wrapped(content.hash); entries_[place].node != nullptr; place = wrapped(place + 1)) {
      const auto [hash, known] = entries_[place];
      if (hash == content.hash && claim(*known, content)) return known;
    }
    return nullptr;
  }

  void make_room() {
    if (2 * count_ < entries_.size()) return;
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(4 * count_))) {
      if (entry.node != nullptr) put(entry);
    }
  }

  void add(const Interned* node) {
    put({node->hash, node});
    ++count_;
  }

  void remove(const Interned* node) {
    size_t gap = place_of({node->hash, node});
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

const Interned* take_share(const Node& content, const Interned* guardian) {
  if (guardian == nullptr) return table().take_share(content);
  if (guardian->ward != nullptr && claim(*guardian->ward, content)) return guardian->ward;
  return guardian->wards_in_table > 0 ? table().take_share(content) : nullptr;
}

}  // namespace

Expr intern(Node node) {
  Budget::spend({.bytes = bytes_of(node), .work = static_cast<double>(32 + node.args.size())});
  node.hash = hash_of(node);
  const Interned* guardian = guardian_of(node);
  const std::lock_guard lock(table().mutex);
  if (const Interned* known = take_share(node, guardian)) {
    Budget::give_back(bytes_of(node));
    return Expr(known);
  }
  table().make_room();  // first, so that nothing can fail once the node exists
  Interned* made = make_node(node);
  if (guardian != nullptr) made->depth = guardian->depth + 1;
  if (guardian != nullptr && guardian->ward == nullptr) {
    guardian->ward = made;
  } else {
    if (guardian != nullptr) ++guardian->wards_in_table;
    table().add(made);
  }
  return Expr(made);
}

void Expr::release(const SharedNode* node) noexcept {
  auto* dead = const_cast<Interned*>(&interned(node));
  const Interned* guardian = guardian_of(*dead);
  {
    const std::lock_guard lock(table().mutex);
    if (guardian != nullptr && guardian->ward == dead) {
      guardian->ward = nullptr;
    } else {
      if (guardian != nullptr) --guardian->wards_in_table;
      table().remove(dead);
    }
  }
  Budget::give_back(bytes_of(*dead) + bytes_of(dead->references));
  free_in_turn(dead);
}

std::span<const Reference> kept_references(const Expr& expr, std::vector<Reference> (*find)(const Expr&)) {
  const Interned& node = interned(expr.get());
  if (node.has_references) return node.references;
  const std::lock_guard lock(table().mutex);
  if (node.has_references) return node.references;
  std::vector<Reference> found = find(expr);
  Budget::spend({.bytes = bytes_of(found)});
  node.references = std::move(found);
  node.has_references = true;
  return node.references;
}

}  // namespace foveal::ir
