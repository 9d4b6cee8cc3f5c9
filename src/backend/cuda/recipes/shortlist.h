#pragma once

#include <algorithm>

#include "backend/cuda/kernel.h"

namespace foveal::backend::cuda {

/// Whether a launch of so many threads runs all at once on any card, so that its time is mostly latency.
inline bool is_sparse(int64_t threads, const Machine& machine) {
  return threads <= machine.multiprocessors * int64_t{1024};
}

/// Collects configurations with their estimated costs.
template <class Config>
class Shortlist {
 public:
  void add(const Config& config, double cost) { entries_.push_back({config, cost}); }

  /// The `count` cheapest. After each pick, the cost of every other is multiplied by `similarity(picked, other)`,
  /// so that timing gets to see different kinds of candidates rather than variants of one.
  template <class Similarity>
  std::vector<Choice> best(size_t count, const Similarity& similarity) && {
    std::vector<Choice> chosen;
    while (chosen.size() < count && !entries_.empty()) {
      const auto cheapest = std::ranges::min_element(entries_, {}, &Entry::cost);
      const Config picked = cheapest->config;
      chosen.push_back(Choice::of(picked));
      entries_.erase(cheapest);
      for (Entry& entry : entries_) entry.cost *= similarity(picked, entry.config);
    }
    return chosen;
  }

  std::vector<Choice> best(size_t count) && {
    return std::move(*this).best(count, [](const Config&, const Config&) { return 1.0; });
  }

 private:
  struct Entry {
    Config config;
    double cost;
  };
  std::vector<Entry> entries_;
};

/// How far apart two positive quantities are: the larger over the smaller.
inline double mismatch(int64_t a, int64_t b) {
  return static_cast<double>(std::max(a, b)) / static_cast<double>(std::min(a, b));
}

}  // namespace foveal::backend::cuda
