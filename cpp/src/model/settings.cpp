#include "model/settings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <locale>
#include <optional>
#include <sstream>

#include "base/error.hpp"
#include "model/options.hpp"

namespace cascade::core {
namespace {

template <class Number>
std::string digits(Number number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// Before macOS 26, from_chars reads only whole numbers.
template <>
std::optional<double> number_in(std::string_view text) {
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  double number = 0;
  if (!(stream >> std::noskipws >> number) || !stream.eof()) return std::nullopt;
  return number;
}

std::string shown(const Value& value) {
  if (value == Value()) return "None";
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "True" : "False";
  const std::string text = to_text(value).substr(0, 60);
  if (std::holds_alternative<Wholes>(value)) return "(" + text + ")";
  if (std::holds_alternative<std::string>(value)) return "'" + text + "'";
  const bool looks_whole = std::holds_alternative<double>(value) && number_in<std::int64_t>(text);
  return looks_whole ? text + ".0" : text;
}

std::string expectation(const Option& option) {
  const Bounds& b = option.bounds;
  const auto span = [&] {
    return grouped(static_cast<std::int64_t>(b.least)) + " to " +
           grouped(static_cast<std::int64_t>(b.most));
  };
  std::string names;
  switch (option.kind) {
    case Kind::flag:
      return "True or False (as text, 0 or 1)";
    case Kind::whole:
      return "a whole number from " + span();
    case Kind::wholes:
      return "whole numbers from " + span();
    case Kind::seed:
      for (const std::string_view name : option.choices) names.append(", ").append(name);
      return "a whole number from 0 to 18,446,744,073,709,551,615" + names;
    case Kind::number:
      if (b.least < 0) return "a finite number";
      if (b.below) return "a number of at least 0 and less than " + digits(b.most);
      if (b.most < Bounds().most) return "a number from " + span();
      return b.above ? "a finite number, more than 0" : "a finite number, 0 or more";
    case Kind::choice:
      for (const std::string_view name : option.choices) names.append(", ").append(name);
      return "one of" + names.substr(1);
    default:
      return "text";
  }
}

bool is_within(const Bounds& b, double number) {
  // The engine holds numbers in single precision, where one just under a limit can reach it.
  return number >= b.least && number <= b.most && !(b.above && number == b.least) &&
         !(b.below && static_cast<float>(number) == b.most);
}

// Empty if the value is not of the row's kind, or is out of its bounds.
std::optional<Value> converted(const Option& option, const Value& value) {
  const auto* whole = std::get_if<std::int64_t>(&value);
  const auto* text = std::get_if<std::string>(&value);
  const bool is_choice = text != nullptr && std::ranges::count(option.choices, *text) > 0;
  const auto fits = [&](auto n) { return is_within(option.bounds, static_cast<double>(n)); };
  const auto when = [](bool holds, Value result) {
    return holds ? std::optional(std::move(result)) : std::nullopt;
  };
  switch (option.kind) {
    case Kind::flag:
      if (whole != nullptr) return when(*whole == 0 || *whole == 1, *whole == 1);
      return when(std::holds_alternative<bool>(value), value);
    case Kind::whole:
      return when(whole != nullptr && fits(*whole), value);
    case Kind::seed:
      if (whole != nullptr) return when(*whole >= 0, static_cast<std::uint64_t>(*whole));
      return when(std::holds_alternative<std::uint64_t>(value) || is_choice, value);
    case Kind::number:
      if (whole != nullptr) return when(fits(*whole), static_cast<double>(*whole));
      return when(std::holds_alternative<double>(value) && fits(std::get<double>(value)), value);
    case Kind::choice:
      return when(is_choice, value);
    case Kind::wholes:
      if (whole != nullptr) return when(fits(*whole), Wholes{*whole});
      return when(std::holds_alternative<Wholes>(value) &&
                      std::ranges::all_of(std::get<Wholes>(value), fits),
                  value);
    default:
      return when(text != nullptr, value);
  }
}

// The plainest value that the text spells.
Value spelt(std::string_view text) {
  if (const auto whole = number_in<std::int64_t>(text)) return *whole;
  if (const auto large = number_in<std::uint64_t>(text)) return *large;
  if (const auto number = number_in<double>(text)) return *number;
  Wholes list;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t end = std::min(rest.find_first_of(", "), rest.size());
    const auto whole = number_in<std::int64_t>(rest.substr(0, end));
    if (end > 0 && !whole) return std::string(text);
    if (whole) list.push_back(*whole);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return list.empty() ? Value(std::string(text)) : Value(list);
}

}  // namespace

const Option* find_option(Scope scope, std::string_view name) {
  for (const Option& option : option_table()) {
    if (option.scope == scope && option.name == name) return &option;
  }
  return nullptr;
}

Value checked(const Option& option, const Value& value) {
  const bool unsaid = value == Value() || (option.kind == Kind::choice && value == Value(""));
  if (unsaid && option.none != NoneIs::refused) return {};
  if (const std::optional<Value> result = converted(option, value)) return *result;
  const char* or_none = option.none == NoneIs::off ? ", or None" : "";
  throw BadValue(option.name,
                 " is " + shown(value) + "; expected " + expectation(option) + or_none);
}

Settings resolved(Scope scope, const Settings& given) {
  Settings settings;
  for (const Option& option : option_table()) {
    if (option.scope != scope || option.kind == Kind::object) continue;
    const auto found = given.find(option.name);
    Value value = found == given.end() ? Value() : checked(option, found->second);
    if (found == given.end() || (value == Value() && option.none == NoneIs::the_default)) {
      value = option.derived == nullptr ? option.fallback : option.derived(settings);
      if (value != Value()) value = checked(option, value);
    }
    settings.emplace(option.name, std::move(value));
  }
  return settings;
}

Value from_text(const Option& option, std::string_view text) {
  if (option.kind == Kind::text) return std::string(text);
  if (option.kind == Kind::wholes && text.empty()) return Wholes();
  if (text == "none" || text == "None") return checked(option, {});
  const Value value = spelt(text);
  const bool zero = value == Value(std::int64_t{0}) || value == Value(0.0);
  const bool unsaid = zero && (option.none == NoneIs::off || option.name == "init_range") &&
                      !converted(option, value);
  return checked(option, unsaid ? Value() : value);
}

std::string to_text(const Value& value) {
  struct Writer {
    std::string operator()(None /*none*/) const { return "none"; }
    std::string operator()(bool truth) const { return truth ? "1" : "0"; }
    std::string operator()(std::int64_t number) const { return digits(number); }
    std::string operator()(std::uint64_t number) const { return digits(number); }
    std::string operator()(double number) const { return digits(number); }
    std::string operator()(const std::string& text) const { return text; }
    std::string operator()(const Foreign& foreign) const { return foreign.shown; }
    std::string operator()(const Wholes& list) const {
      std::string text;
      for (const std::int64_t each : list) text += (text.empty() ? "" : ",") + digits(each);
      return text;
    }
  };
  return std::visit(Writer(), value);
}

double as_typed(float value) {
  const double typed = number_in<double>(digits(value)).value_or(value);
  return std::abs(typed) <= Bounds().most && static_cast<float>(typed) == value ? typed : value;
}

int position_of(const Option& option, const Value& choice) {
  const auto found = std::ranges::find(option.choices, std::get<std::string>(choice));
  return static_cast<int>(found - option.choices.begin());
}

std::string grouped(std::int64_t number) {
  std::string text = digits(number);
  for (auto at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

}  // namespace cascade::core
