#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "base/error.h"

namespace foveal::test {

/// Whether `action` throws an Error of this kind, with `words` in its message.
template <class Action>
testing::AssertionResult fails(ErrorKind kind, std::string_view words, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == kind && std::string_view(error.what()).find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the error is of kind " << static_cast<int>(error.kind()) << ": "
                                       << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace foveal::test
