// The kinds of value that flags take. Only arguments.cpp includes this, since CLI11 is slow to compile.
#pragma once

#include <CLI/CLI.hpp>
#include <charconv>

#include "import/import.h"
#include "vision/text_file.h"

namespace foveal::cli {

/// Stricter than CLI11, which reads 010 as 8 and lets NaN through a range.
template <class Number>
std::optional<Number> number_in(std::string_view text, Number least, Number most) {
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size() && value >= least && value <= most) return value;
  return std::nullopt;
}

template <class Number, class Target>
CLI::Option* add_number(CLI::App& app, const std::string& flag, Target& target, Number least, Number most,
                        const char* help) {
  constexpr bool kWhole = std::is_integral_v<Number>;
  const auto take = [=, &target](const std::string& text) {
    const auto value = number_in(text, least, most);
    if (!value) {
      fail(ErrorKind::usage, "{} takes a {}number from {} to {}, not '{}'", flag, kWhole ? "whole " : "", least, most,
           text);
    }
    target = *value;
  };
  return app.add_option_function<std::string>(flag, take, help)->type_name(kWhole ? "N" : "X");
}

template <class Value, class Target>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, Target& target,
                        const std::vector<std::pair<std::string, Value>>& choices, const char* help) {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  const auto take = [=, &target](const std::string& text) {
    const auto choice = std::ranges::find(choices, text, &std::pair<std::string, Value>::first);
    if (choice == choices.end()) fail(ErrorKind::usage, "{} takes {}, not '{}'", flag, names, text);
    target = choice->second;
  };
  return app.add_option_function<std::string>(flag, take, help)->type_name(names);
}

/// Three numbers with commas between them, or one for all three.
inline CLI::Option* add_triple(CLI::App& app, const std::string& flag, std::optional<std::array<float, 3>>& target,
                               const char* help) {
  const auto take = [=, &target](const std::string& text) {
    std::vector<std::optional<float>> values;
    for (size_t at = 0; at <= text.size();) {
      const size_t end = std::min(text.find(',', at), text.size());
      values.push_back(number_in(vision::without_blanks(text.substr(at, end - at)), -1e9F, 1e9F));
      at = end + 1;
    }
    if (values.size() == 1) values.assign(3, std::optional(values.front()));
    if (values.size() != 3 || !values[0] || !values[1] || !values[2]) {
      fail(ErrorKind::usage, "{} takes one number, or three with commas between them, not '{}'", flag, text);
    }
    target = {*values[0], *values[1], *values[2]};
  };
  return app.add_option_function<std::string>(flag, take, help)->type_name("A,B,C");
}

inline void take_shape(const std::string& text, importer::Shapes& shapes) {
  const auto refuse = [&] { fail(ErrorKind::usage, "--shape takes NAME=1x3x640x640, not '{}'", text); };
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos || equals == 0) refuse();
  Shape shape;
  for (size_t at = equals + 1; at <= text.size();) {
    const size_t end = std::min(text.find('x', at), text.size());
    const auto extent = number_in(text.substr(at, end - at), 1, INT32_MAX);
    if (!extent) refuse();
    shape.push_back(*extent);
    at = end + 1;
  }
  const std::string name = text.substr(0, equals);
  if (!shapes.emplace(name, shape).second) fail(ErrorKind::usage, "--shape gives '{}' twice", name);
}

inline std::string not_empty(const std::string& text) { return text.empty() ? "the path is empty" : ""; }

}  // namespace foveal::cli
