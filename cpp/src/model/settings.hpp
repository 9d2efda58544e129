// Values by name, as a caller, a line of text or a file gives them, and the rows that check them.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace cascade::core {

// Something of a type that no option takes, as its owner would print it.
struct Foreign {
  std::string shown;

  bool operator==(const Foreign&) const = default;
};

using None = std::monostate;
using Wholes = std::vector<std::int64_t>;
using Value =
    std::variant<None, bool, std::int64_t, std::uint64_t, double, std::string, Wholes, Foreign>;
using Settings = std::map<std::string, Value, std::less<>>;

// Whose option it is. A `rule` option is one of a fit that each stage may also set for itself; a
// `run` option does not change the result.
enum class Scope : std::uint8_t {
  network,
  words,
  pairs,
  strings,
  cascade,
  stage,
  rule,
  fit,
  run,
  learner
};

// A checked value is, in this order: bool, int64, uint64, double, string, string, Wholes. The core
// never sees an `object`: the Python package checks those.
enum class Kind : std::uint8_t { flag, whole, seed, number, choice, text, wholes, object };

// What none stands for, if it is allowed. The structs of the core and of C++ write "off" as 0.
enum class NoneIs : std::uint8_t { refused, off, the_default };

struct Bounds {
  double least = 0;
  double most = std::numeric_limits<float>::max();
  bool above = false;  // `least` itself is refused
  bool below = false;
};

struct Options;
struct Rule;

// Between a checked value and the field that the engine reads.
struct Field {
  void (*put)(Options&, Rule&, const struct Option&, const Value&) = nullptr;
  Value (*get)(const Options&, const Rule&, const struct Option&) = nullptr;
};

struct Option {
  std::string_view name;
  Scope scope;
  Kind kind;
  Value fallback{};
  // In place of that, a default that follows from the rows above. The help then says how.
  Value (*derived)(const Settings&) = nullptr;
  NoneIs none = NoneIs::refused;
  Bounds bounds{};
  std::vector<std::string_view> choices{};  // in the order of the field's enumeration
  bool online = false;                      // a learner takes it too
  bool per_lane = false;                    // members that differ in it can train side by side
  bool from_data = false;                   // Python chooses it, if it is not given
  Field field{};
  std::string_view help;
};

// The row of this name, or null.
const Option* find_option(Scope, std::string_view name);

// The value in its row's own type. Throws with the name, the value and what was expected.
Value checked(const Option&, const Value&);

// Every option of the scope, checked, with defaults filled in. Other names are passed over.
Settings resolved(Scope, const Settings& given);

// As text, `none` is none, truth is 0 or 1, and lists have commas. Reading checks the value, and
// takes 0 for none where the C interface does: for whatever can be off, and for init_range.
Value from_text(const Option&, std::string_view text);
std::string to_text(const Value&);

// The number that a user would have typed to get this float.
double as_typed(float value);

// Between a choice's name and its enumerator.
int position_of(const Option&, const Value& choice);
template <class Choice>
Choice choice_of(Scope scope, const Settings& settings, const char* name) {
  return static_cast<Choice>(position_of(*find_option(scope, name), settings.at(name)));
}
template <class Choice>
std::string name_of(Scope scope, const char* name, Choice choice) {
  return std::string(find_option(scope, name)->choices[static_cast<std::size_t>(choice)]);
}

// With commas between the thousands.
std::string grouped(std::int64_t number);

}  // namespace cascade::core
