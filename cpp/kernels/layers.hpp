// Hidden layers: input look-up, activation, and the recurrence, forward and back.
#pragma once

#include "product.hpp"

namespace cascade::kernels::CASCADE_ISA {
namespace {

inline void look_up(float* out, const float* table, const float* bias, const int* ids,
                    Index per_row, Index rows, Shape shape) {
  const Index floats = shape.vectors * kWidth;
  for (Index r = 0; r < rows; ++r, out += shape.stride) {
    const float* sum = bias;
    for (Index i = 0; i < per_row; ++i) {
      const int id = *ids++;
      if (id < 0) continue;
      const float* word = table + id * shape.stride;
      for (Index j = 0; j < floats; j += kWidth) store(out + j, load(sum + j) + load(word + j));
      sum = out;
    }
    if (sum != bias) continue;
    for (Index j = 0; j < floats; j += kWidth) store(out + j, load(bias + j));
  }
}

inline void scatter(float* table, const float* delta, const int* ids, Index per_row, Index rows,
                    Shape shape, float scale) {
  const Index floats = shape.vectors * kWidth;
  for (Index r = 0; r < rows; ++r, delta += shape.stride) {
    for (Index i = 0; i < per_row; ++i) {
      const int id = *ids++;
      if (id < 0) continue;
      float* word = table + id * shape.stride;
      for (Index j = 0; j < floats; j += kWidth) {
        store(word + j, madd(all(scale), load(delta + j), load(word + j)));
      }
    }
  }
}

inline void activate(float* values, Index count, Activation kind) {
  with_constant<3>(static_cast<Index>(kind) + 1, [&]<int Kind>() {
    _Pragma("GCC unroll 2") for (Index j = 0; j < count; j += kWidth) {
      store(values + j, activation_of(load(values + j), static_cast<Activation>(Kind - 1)));
    }
  });
}

inline void derive(float* delta, const float* hidden, Index count, Activation kind) {
  for (Index j = 0; j < count; j += kWidth) {
    store(delta + j, load(delta + j) * slope_of(load(hidden + j), kind));
  }
}

// sums += row * weights, in the same order as `tile`. `held` is the same row in registers: short
// rows are read from there, since a trip through memory would lengthen every step's wait.
template <class Set, int Vectors>
CASCADE_INLINE void add_row_product(Vec (&sums)[Vectors], const Vec (&held)[Vectors],
                                    const float* row, const Factor& weights, Index units) {
  const float* b = weights.data;
  const Index b_vector = Set::kLanes == 1 ? kWidth : weights.vector;
  const auto add = [&](Vec left) __attribute__((always_inline)) {
    CASCADE_UNROLL for (Index j = 0; j < Vectors; ++j) {
      sums[j] = madd(left, load(b + j * b_vector), sums[j]);
    }
    b += weights.depth;
  };
  if constexpr (Set::kLanes > 1 && Vectors <= 5) {
    CASCADE_UNROLL for (const Vec& left : held) add(left);
  } else if (Vectors == 1 && units == 2) {
    add(all(held[0][0]));
    add(all(held[0][1]));
  } else {
    for (Index k = 0; k < units; ++k) add(Set::unit(row + k * Set::kLanes));
  }
}

// x(n) = f(drive(n) + R x(n-1)), for one short row a tick: the case of the papers' networks.
template <class Set, int Vectors>
void walk_forward(const Recurrence& given) {
  const Recurrence r = given;  // a copy cannot alias the stores, so it stays in registers
  Vec x[Vectors] = {};
  for (int t = 0; t < r.count; ++t) {
    const Tick tick = r.ticks[t];
    const float* before = tick.previous < 0 ? r.initial : r.hidden + tick.previous * r.shape.stride;
    float* hidden = r.hidden + tick.row * r.shape.stride;
    float* context = r.context + tick.row * r.shape.stride;
    if (t == 0 || tick.previous < 0) {
      CASCADE_UNROLL for (Index j = 0; j < Vectors; ++j) x[j] = load(before + j * kWidth);
    }
    Vec net[Vectors];
    CASCADE_UNROLL for (Index j = 0; j < Vectors; ++j) {
      store(context + j * kWidth, x[j]);
      net[j] = load(hidden + j * kWidth);
    }
    add_row_product<Set>(net, x, before, r.weights, r.shape.units);
    CASCADE_UNROLL for (Index j = 0; j < Vectors; ++j) {
      x[j] = activation_of(net[j], r.activation);
      store(hidden + j * kWidth, x[j]);
    }
  }
}

// delta(n) = f'(n) * (error(n) + R^T delta(n+1)), for the same case.
template <class Set, int Vectors>
void walk_back(const Recurrence& given) {
  const Recurrence r = given;
  Vec later[Vectors] = {};
  for (int t = r.count - 1; t >= 0; --t) {
    float* delta = r.delta + r.ticks[t].row * r.shape.stride;
    const float* hidden = r.hidden + r.ticks[t].row * r.shape.stride;
    Vec error[Vectors];
    CASCADE_UNROLL for (Index j = 0; j < Vectors; ++j) error[j] = load(delta + j * kWidth);
    if (t + 1 < r.count && r.ticks[t + 1].previous >= 0) {
      add_row_product<Set>(error, later, delta + r.shape.stride, r.weights, r.shape.units);
    }
    CASCADE_UNROLL for (Index j = 0; j < Vectors; ++j) {
      later[j] = error[j] * slope_of(load(hidden + j * kWidth), r.activation);
      store(delta + j * kWidth, later[j]);
    }
  }
}

CASCADE_INLINE bool walks(const Recurrence& r) {
  const Tick& last = r.ticks[r.count - 1];
  return r.shape.vectors <= kRowVectors && r.first_slot == 0 &&
         last.row + last.rows - r.ticks[0].row == r.count;
}

template <class Set>
void recur_forward(const Recurrence& r) {
  if (walks(r)) {
    with_constant<kRowVectors>(r.shape.vectors,
                               [&]<int Vectors>() { walk_forward<Set, Vectors>(r); });
    return;
  }
  const Index stride = r.shape.stride;
  for (int t = 0; t < r.count; ++t) {
    const Tick tick = r.ticks[t];
    const Index rows = lesser(tick.rows, r.last_slot) - r.first_slot;
    if (rows <= 0) continue;
    float* hidden = r.hidden + (tick.row + r.first_slot) * stride;
    float* context = r.context + (tick.row + r.first_slot) * stride;
    for (Index i = 0; i < rows; ++i) {
      const float* before =
          tick.previous < 0 ? r.initial : r.hidden + (tick.previous + r.first_slot + i) * stride;
      for (Index j = 0; j < stride; j += kWidth) store(context + i * stride + j, load(before + j));
    }
    product<Set>({context, stride, Set::kLanes, r.weights, hidden, stride, hidden, stride, rows,
                  r.shape.vectors, r.shape.units});
    activate(hidden, rows * stride, r.activation);
  }
}

template <class Set>
void recur_back(const Recurrence& r) {
  if (walks(r)) {
    with_constant<kRowVectors>(r.shape.vectors, [&]<int Vectors>() { walk_back<Set, Vectors>(r); });
    return;
  }
  const Index stride = r.shape.stride;
  for (int t = r.count - 1; t >= 0; --t) {
    const Tick tick = r.ticks[t];
    const Index rows = lesser(tick.rows, r.last_slot) - r.first_slot;
    if (rows <= 0) continue;
    const Index at = (tick.row + r.first_slot) * stride;
    derive(r.delta + at, r.hidden + at, rows * stride, r.activation);
    if (t == 0 || tick.previous < 0) continue;
    float* before = r.delta + (tick.previous + r.first_slot) * stride;
    product<Set>({r.delta + at, stride, Set::kLanes, r.weights, before, stride, before, stride,
                  rows, r.shape.vectors, r.shape.units});
  }
}

inline void spread(float* error, float* total, const float* hidden, const int* at, Index rows,
                   Shape shape, Activation kind) {
  const Index floats = shape.vectors * kWidth;
  for (Index r = 0; r < rows; ++r, error += shape.stride) {
    if (at[r] < 0) {
      for (Index j = 0; j < floats; j += kWidth) store(error + j, zero());
      continue;
    }
    const Index row = at[r] * shape.stride;
    for (Index j = 0; j < floats; j += kWidth) {
      const Vec delta = load(error + j) * slope_of(load(hidden + row + j), kind);
      store(error + j, delta);
      store(total + row + j, load(total + row + j) + delta);
    }
  }
}

inline void drop(float* to, const float* from, const std::uint32_t* keys, std::uint32_t salt,
                 Index rows, Shape shape, float share) {
  const auto threshold = static_cast<std::uint32_t>(share * 16777216.0F);
  const Vec scale = all(1.0F / (1.0F - share));
  Bits first = {};
  for (int i = 0; i < kWidth; ++i) first[i] = static_cast<std::uint32_t>(i);
  for (Index r = 0; r < rows; ++r, to += shape.stride, from += shape.stride) {
    for (Index j = 0; j < shape.vectors * kWidth; j += kWidth) {
      Bits hash = (first + static_cast<std::uint32_t>(j)) * 0x9E3779B9U + (keys[r] ^ salt);
      hash = (hash ^ (hash >> 16U)) * 0x85EBCA6BU;
      hash = (hash ^ (hash >> 13U)) * 0xC2B2AE35U;
      store(to + j, (hash >> 8U) >= threshold ? load(from + j) * scale : zero());
    }
  }
}

}  // namespace
}  // namespace cascade::kernels::CASCADE_ISA
