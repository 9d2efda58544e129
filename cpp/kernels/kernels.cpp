// Compiled once per instruction set. The table is its only exported symbol.
#include "cells/elman.hpp"
#include "cells/feed_forward.hpp"
#include "cells/gru.hpp"
#include "cells/lstm.hpp"
#include "clusters.hpp"
#include "layers.hpp"
#include "outputs.hpp"
#include "updates.hpp"

namespace cascade::kernels::CASCADE_ISA {
namespace {

template <class Set>
constexpr Table table_of() {
  constexpr bool kDense = Set::kLanes == 1;
  return {.width = kWidth,
          .lanes = Set::kLanes,
          .product = product<Set>,
          .pack = pack,
          .look_up = look_up<Set>,
          .scatter = scatter<Set>,
          .drop = drop<Set>,
          .add_noise = add_noise<Set>,
          .cells = {kFeedForward, kElman<Set>, kGated<Set, Gru>, kGated<Set, Lstm>},
          .score = score<Set>,
          .total = total<Set>,
          .most_active = most_active<Set>,
          .cross_entropy = cross_entropy<Set>,
          .nearest = nearest<Set>,
          .move = move<Set>,
          .scale_each = scale_each,
          .squares = squares,
          .update = update<Set>,
          .blend = kDense ? nullptr : blend,
          .transpose = kDense ? transpose : nullptr,
          .follow = kDense ? follow : nullptr,
          .dots = kDense ? dots : nullptr,
          .peak = kDense ? peak : nullptr};
}

}  // namespace

constinit const Tables kTables = {table_of<Dense>(), table_of<Lanes>()};

}  // namespace cascade::kernels::CASCADE_ISA
