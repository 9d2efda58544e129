// Compiled once per instruction set. The table is its only exported symbol.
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
          .look_up = look_up,
          .scatter = scatter,
          .activate = activate,
          .derive = derive,
          .recur_forward = recur_forward<Set>,
          .recur_back = recur_back<Set>,
          .spread = spread,
          .score = score<Set>,
          .total = total<Set>,
          .most_active = most_active<Set>,
          .cross_entropy = cross_entropy<Set>,
          .nearest = nearest<Set>,
          .move = move<Set>,
          .squares = squares,
          .update = update,
          .transpose = kDense ? transpose : nullptr,
          .dots = kDense ? dots : nullptr,
          .drop = kDense ? drop : nullptr,
          .peak = kDense ? peak : nullptr};
}

}  // namespace

constinit const Tables kTables = {table_of<Dense>(), table_of<Lanes>()};

}  // namespace cascade::kernels::CASCADE_ISA
