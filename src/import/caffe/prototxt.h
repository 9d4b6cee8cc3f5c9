// Protobuf's text format, read without a schema. A field remembers whether anyone asked for it.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace foveal::importer::caffe {

/// A message or a single value. Errors are model errors that give the line.
class Field {
 public:
  static Field parse(std::string_view text);

  std::vector<const Field*> messages(std::string_view name) const;
  /// An empty one where it is absent.
  const Field& message(std::string_view name) const;

  /// T is std::string, int64_t, float or bool. Integers have at most 32 bits.
  template <class T>
  std::vector<T> list(std::string_view name) const {
    std::vector<T> values;
    for (const Field* field : named(name)) {
      T value{};
      field->convert(value);
      values.push_back(std::move(value));
    }
    return values;
  }
  template <class T>
  std::optional<T> find(std::string_view name) const {
    check_at_most_one(name);
    const std::vector<T> values = list<T>(name);
    return values.empty() ? std::nullopt : std::optional<T>(values.front());
  }
  int64_t integer(std::string_view name, int64_t absent) const { return find<int64_t>(name).value_or(absent); }
  float real(std::string_view name, float absent) const { return find<float>(name).value_or(absent); }
  bool flag(std::string_view name, bool absent) const { return find<bool>(name).value_or(absent); }
  /// One of an enum's names, which are given in the order of their numbers.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> names,
                          std::string_view absent) const;

  /// For what only training uses.
  void ignore(std::initializer_list<std::string_view> names) const;
  /// Refuses the first field, at any depth, that nobody asked for.
  void check_all_was_read() const;

 private:
  class Parser;

  std::vector<const Field*> named(std::string_view name) const;
  void check_at_most_one(std::string_view name) const;
  void convert(std::string& value) const;
  void convert(int64_t& value) const;
  void convert(float& value) const;
  void convert(bool& value) const;
  [[noreturn]] void refuse(std::string_view problem) const;

  enum class Use : uint8_t { none, read, ignored };

  std::string name_;
  int line_ = 0;
  std::optional<std::string> text_;  ///< absent in a message
  std::vector<Field> fields_;
  mutable Use use_ = Use::none;
};

}  // namespace foveal::importer::caffe
