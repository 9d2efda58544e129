// The one matrix product behind every layer, forward and back, as register tiles. Eigen's general
// product costs more in set-up than in arithmetic at ten units, and blocks by cache size, which
// would change the bits from one machine to the next.
#pragma once

#include "simd.hpp"

namespace cascade::kernels::CASCADE_ISA {
namespace {

constexpr int kTileVectors = kRegisters == 32 ? 4 : 3;
constexpr int kRowVectors = 12;  // a lone row needs many sums in flight to hide their latency

constexpr int tile_rows(int vectors) {
  const int fitting = kRegisters * 3 / 4 / vectors;
  return fitting < 8 ? fitting : 8;
}

template <class Set, int Rows, int Vectors>
CASCADE_INLINE void tile(const Product& p, Index row, Index vector) {
  Vec sums[Rows][Vectors];
  CASCADE_UNROLL for (Index i = 0; i < Rows; ++i) {
    CASCADE_UNROLL for (Index j = 0; j < Vectors; ++j) sums[i][j] = zero();
  }
  if (p.start != nullptr) {
    const float* start = p.start + row * p.start_row + vector * kWidth;
    CASCADE_UNROLL for (Index i = 0; i < Rows; ++i, start += p.start_row) {
      CASCADE_UNROLL for (Index j = 0; j < Vectors; ++j) sums[i][j] = load(start + j * kWidth);
    }
  }
  const float* a = p.a + row * p.a_row;
  const float* b = p.b.data + vector * p.b.vector;
  const Index b_vector = Set::kLanes == 1 ? kWidth : p.b.vector;
  for (Index k = p.depth; k > 0; --k, a += p.a_depth, b += p.b.depth) {
    Vec right[Vectors];
    CASCADE_UNROLL for (Index j = 0; j < Vectors; ++j) right[j] = load(b + j * b_vector);
    CASCADE_UNROLL for (Index i = 0; i < Rows; ++i) {
      const Vec left = Set::unit(a + i * p.a_row);
      CASCADE_UNROLL for (Index j = 0; j < Vectors; ++j) {
        sums[i][j] = madd(left, right[j], sums[i][j]);
      }
    }
  }
  const Index c_row = p.c_row;
  float* c = p.c + row * c_row + vector * kWidth;
  CASCADE_UNROLL for (Index i = 0; i < Rows; ++i, c += c_row) {
    CASCADE_UNROLL for (Index j = 0; j < Vectors; ++j) store(c + j * kWidth, sums[i][j]);
  }
}

template <class Set, int Rows, int Vectors>
__attribute__((noinline)) void one_tile(const Product& p, Index row, Index vector) {
  tile<Set, Rows, Vectors>(p, row, vector);
}

// All rows of a few columns.
template <class Set, int Vectors>
CASCADE_INLINE void strip(const Product& p, Index vector) {
  constexpr int kRows = tile_rows(Vectors);
  Index row = 0;
  for (Index left = p.rows; left > 0; left = p.rows - row) {
    // Two middling tiles beat a full one and a sliver.
    const Index rows = left > kRows && left < kRows * 3 / 2 ? (left + 1) / 2 : lesser(left, kRows);
    with_constant<kRows>(rows, [&]<int Rows>() { one_tile<Set, Rows, Vectors>(p, row, vector); });
    row += rows;
  }
}

CASCADE_INLINE Index strip_width(Index left) {
  return left == kTileVectors + 1 ? (left + 1) / 2 : lesser(left, kTileVectors);
}

template <class Set>
void small_product(const Product& p) {
  for (Index vector = 0; vector < p.vectors;) {
    const Index width = strip_width(p.vectors - vector);
    with_constant<kTileVectors>(width, [&]<int Vectors>() { strip<Set, Vectors>(p, vector); });
    vector += width;
  }
}

template <class Set>
void row_product(const Product& p) {
  for (Index vector = 0; vector < p.vectors;) {
    const Index left = p.vectors - vector;
    const Index width =
        left > kRowVectors && left < 2 * kRowVectors ? (left + 1) / 2 : lesser(left, kRowVectors);
    with_constant<kRowVectors>(width,
                               [&]<int Vectors>() { one_tile<Set, 1, Vectors>(p, 0, vector); });
    vector += width;
  }
}

// When b outgrows the cache, a panel of it is copied to where it stays in L1 for a block of rows.
constexpr Index kPanelDepth = kWidth == 16 ? 96 : 192;
constexpr Index kBlockRows = 264;

template <class Set>
void large_product(const Product& p) {
  alignas(64) float panel[kPanelDepth * kTileVectors * kWidth];
  const Index passes = (p.depth + kPanelDepth - 1) / kPanelDepth;
  const Index depth = (p.depth + passes - 1) / passes;
  for (Index row = 0; row < p.rows; row += kBlockRows) {
    for (Index k = 0; k < p.depth; k += depth) {
      Product part = p;
      part.rows = lesser(kBlockRows, p.rows - row);
      part.depth = lesser(depth, p.depth - k);
      part.a = p.a + row * p.a_row + k * p.a_depth;
      if (k > 0) part.start_row = p.c_row;
      for (Index vector = 0; vector < p.vectors; vector += part.vectors) {
        part.vectors = strip_width(p.vectors - vector);
        part.c = p.c + row * p.c_row + vector * kWidth;
        if (k > 0) {
          part.start = part.c;
        } else if (p.start != nullptr) {
          part.start = p.start + row * p.start_row + vector * kWidth;
        }
        with_constant<kTileVectors>(part.vectors, [&]<int Vectors>() {
          const float* from = p.b.data + k * p.b.depth + vector * p.b.vector;
          for (Index i = 0; i < part.depth; ++i, from += p.b.depth) {
            CASCADE_UNROLL for (Index j = 0; j < Vectors; ++j) {
              store(panel + (i * Vectors + j) * kWidth, load(from + j * p.b.vector));
            }
          }
          part.b = {panel, Vectors * kWidth, kWidth};
          strip<Set, Vectors>(part, 0);
        });
      }
    }
  }
}

template <class Set>
void product(const Product& p) {
  constexpr Index kCachedFloats = Index{32} * 1024;
  if (p.rows == 1) {
    row_product<Set>(p);
  } else if (p.rows >= 16 && p.depth * p.vectors * kWidth > kCachedFloats) {
    large_product<Set>(p);
  } else {
    small_product<Set>(p);
  }
}

inline void transpose(float* to, Shape to_shape, const float* from, Shape from_shape) {
  constexpr Index kBand = 32 / kWidth;  // blocks that fill two cache lines of each row written
  for (Index band = 0; band < to_shape.vectors; band += kBand) {
    for (Index j = 0; j < from_shape.vectors; ++j) {
      for (Index i = band; i < lesser(band + kBand, to_shape.vectors); ++i) {
        packets::PacketBlock<Vec, kWidth> block;
        CASCADE_UNROLL for (Index k = 0; k < kWidth; ++k) {
          const Index row = i * kWidth + k;
          block.packet[k] =
              row < to_shape.units ? load(from + row * from_shape.stride + j * kWidth) : zero();
        }
        packets::ptranspose(block);
        CASCADE_UNROLL for (Index k = 0; k < kWidth; ++k) {
          const Index row = j * kWidth + k;
          if (row < from_shape.units)
            store(to + row * to_shape.stride + i * kWidth, block.packet[k]);
        }
      }
    }
  }
}

template <int Rows, int Words>
void dot_tile(float* out, Index out_row, const float* bias, const float* words, const float* rows,
              const Shape& shape) {
  Vec sums[Rows][Words];
  CASCADE_UNROLL for (Index i = 0; i < Rows; ++i) {
    CASCADE_UNROLL for (Index w = 0; w < Words; ++w) sums[i][w] = zero();
  }
  for (Index k = 0; k < shape.vectors * kWidth; k += kWidth) {
    CASCADE_UNROLL for (Index w = 0; w < Words; ++w) {
      const Vec word = load(words + w * shape.stride + k);
      CASCADE_UNROLL for (Index i = 0; i < Rows; ++i) {
        sums[i][w] = madd(load(rows + i * shape.stride + k), word, sums[i][w]);
      }
    }
  }
  CASCADE_UNROLL for (Index i = 0; i < Rows; ++i) {
    CASCADE_UNROLL for (Index w = 0; w < Words; ++w) {
      out[i * out_row + w] = bias[w] + sum_of(sums[i][w]);
    }
  }
}

// A class of words meets only a few rows per update, too few to pay for a transposed copy.
inline void dots(float* out, Shape out_shape, const float* bias, const float* words,
                 const float* rows, Index count, Shape shape) {
  for (Index w = 0; w < out_shape.units; w += 4) {
    for (Index r = 0; r < count; r += 3) {
      with_constant<4>(out_shape.units - w, [&]<int Words>() {
        with_constant<3>(count - r, [&]<int Rows>() {
          dot_tile<Rows, Words>(out + r * out_shape.stride + w, out_shape.stride, bias + w,
                                words + w * shape.stride, rows + r * shape.stride, shape);
        });
      });
    }
  }
}

inline double peak(Index rounds, float* sink) {
  constexpr int kSums = kRegisters - 4;
  Vec sums[kSums];
  CASCADE_UNROLL for (int i = 0; i < kSums; ++i) sums[i] = all(*sink + static_cast<float>(i));
  const Vec a = all(*sink * 0.5F);
  const Vec b = all(*sink * 0.25F);
  for (Index round = 0; round < rounds; ++round) {
    CASCADE_UNROLL for (Vec& sum : sums) sum = madd(sum, a, b);
  }
  Vec total = zero();
  CASCADE_UNROLL for (const Vec& sum : sums) total += sum;
  *sink = sum_of(total);
  return 2.0 * kSums * kWidth * static_cast<double>(rounds);
}

}  // namespace
}  // namespace cascade::kernels::CASCADE_ISA
