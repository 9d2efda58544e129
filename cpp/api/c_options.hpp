// Options as one line of text, which any language can pass. cascade.h describes it.
#pragma once

#include <string>

#include <cascade/options.hpp>

namespace cascade::api {

// Without a design, its options are refused.
Training parse_options(const std::string& text, Design* design);

}  // namespace cascade::api
