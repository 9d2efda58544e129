#pragma once

#include <sstream>
#include <string>
#include <string_view>

#include <cascade/common.hpp>

namespace cascade::core {

using cascade::Error;

// Training has blown up.
class Diverged : public Error {
 public:
  using Error::Error;
};

// A value that its option does not allow.
class BadValue : public Error {
 public:
  BadValue(std::string_view name, const std::string& problem)
      : Error(std::string(name) + problem), option(name) {}
  std::string_view option;  // into the table of options, which outlives every error
};

template <class... Parts>
[[noreturn]] __attribute__((noinline, cold)) void fail(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(message.str());
}

template <class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) fail(parts...);
}

}  // namespace cascade::core
