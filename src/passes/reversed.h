#pragma once

namespace foveal::passes {

/// A container from back to front. Clang before 16 cannot compile libstdc++'s std::views::reverse.
template <class Container>
class Reversed {
 public:
  explicit Reversed(Container& items) : items_(items) {}
  auto begin() const { return items_.rbegin(); }
  auto end() const { return items_.rend(); }

 private:
  Container& items_;
};

}  // namespace foveal::passes
