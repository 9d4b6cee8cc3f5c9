#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "support/compare.h"

namespace foveal::test {

/// Whether `work` throws an error of this kind whose message has all the `words`.
inline testing::AssertionResult fails(ErrorKind kind, std::initializer_list<std::string_view> words,
                                      const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    const std::string message = error.what();
    bool as_expected = error.kind() == kind;
    for (const std::string_view word : words) as_expected = as_expected && message.find(word) != std::string::npos;
    if (as_expected) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "another error, of kind " << static_cast<int>(error.kind()) << ": "
                                       << message;
  }
  return testing::AssertionFailure() << "no error";
}

inline testing::AssertionResult agrees(const Tensor& actual, const Tensor& expected) {
  const auto difference = mismatch(actual, expected, {1e-6, 1e-5});
  return difference ? testing::AssertionFailure() << *difference : testing::AssertionSuccess();
}

}  // namespace foveal::test
