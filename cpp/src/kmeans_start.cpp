#include <algorithm>
#include <limits>
#include <numeric>

#include "segmenter.hpp"

namespace cascade::core {
namespace {

constexpr int kDraws = 10;
constexpr int kLloydSteps = 10;

// One member's start at a time, so it is plain code, vectorised over the points by the compiler.
class Start {
 public:
  Start(std::span<const float> points, Index dimensions, Index clusters)
      : points_(points),
        dimensions_(dimensions),
        clusters_(clusters),
        count_(std::ssize(points) / dimensions),
        columns_(points.size()),
        distance_(count_),
        nearest_(count_),
        winners_(count_),
        centres_(clusters * dimensions) {
    for (Index i = 0; i < count_; ++i) {
      for (Index d = 0; d < dimensions; ++d) columns_[d * count_ + i] = points[i * dimensions + d];
    }
  }

  // Returns the summed squared distance of the points from the centres that it leaves.
  double draw(Random& random) {
    seed(random);
    for (int step = 0; step < kLloydSteps && move_to_means(); ++step) {
      for (Index j = 0; j < clusters_; ++j) offer(j);
    }
    return spread();
  }

  [[nodiscard]] const std::vector<float>& centres() const { return centres_; }

 private:
  [[nodiscard]] double spread() const {
    return std::accumulate(nearest_.begin(), nearest_.end(), 0.0);
  }

  // Gives centre j the points that it is nearer to than the centres before it.
  void offer(Index j) {
    const Index count = count_;
    float* distance = distance_.data();
    std::fill_n(distance, count, 0.0F);
    for (Index d = 0; d < dimensions_; ++d) {
      const float centre = centres_[j * dimensions_ + d];
      const float* column = &columns_[d * count];
      for (Index i = 0; i < count; ++i) distance[i] += (column[i] - centre) * (column[i] - centre);
    }
    if (j == 0) {
      nearest_ = distance_;
      std::ranges::fill(winners_, 0);
    }
    float* nearest = nearest_.data();
    int* winners = winners_.data();
    for (Index i = 0; i < count; ++i) {
      const int nearer = -static_cast<int>(distance[i] < nearest[i]);
      winners[i] = (static_cast<int>(j) & nearer) | (winners[i] & ~nearer);
      nearest[i] = std::min(nearest[i], distance[i]);
    }
  }

  // k-means++: each centre is a point, drawn in proportion to its squared distance from the rest.
  void seed(Random& random) {
    for (Index j = 0; j < clusters_; ++j) {
      const double draw = random.uniform();
      auto pick = static_cast<Index>(draw * static_cast<double>(count_));
      if (const double total = j == 0 ? 0 : spread(); total > 0) {
        pick = 0;
        for (double sum = nearest_[0]; sum <= draw * total && pick + 1 < count_;)
          sum += nearest_[++pick];
      }
      std::copy_n(&points_[pick * dimensions_], dimensions_, &centres_[j * dimensions_]);
      offer(j);
    }
  }

  // Returns whether any centre moved.
  bool move_to_means() {
    std::vector<double> sums(centres_.size());
    std::vector<int> sizes(clusters_);
    for (Index i = 0; i < count_; ++i) {
      ++sizes[winners_[i]];
      double* sum = &sums[winners_[i] * dimensions_];
      for (Index d = 0; d < dimensions_; ++d) sum[d] += points_[i * dimensions_ + d];
    }
    const std::vector<float> before = centres_;
    for (Index at = 0; at < std::ssize(centres_); ++at) {
      if (const int size = sizes[at / dimensions_]; size > 0)
        centres_[at] = static_cast<float>(sums[at] / size);
    }
    return centres_ != before;
  }

  std::span<const float> points_;
  Index dimensions_;
  Index clusters_;
  Index count_;
  std::vector<float> columns_, distance_, nearest_;
  std::vector<int> winners_;
  std::vector<float> centres_;
};

}  // namespace

std::vector<float> start_prototypes(std::span<const float> points, Index dimensions, Index clusters,
                                    Random random) {
  Start start(points, dimensions, clusters);
  std::vector<float> best;
  double least = std::numeric_limits<double>::infinity();
  for (int draw = 0; draw < kDraws; ++draw) {
    // Two draws that found one partition differ only by rounding, and the first of them stays.
    if (const double spread = start.draw(random); best.empty() || spread < least * (1 - 1e-4)) {
      least = spread;
      best = start.centres();
    }
  }
  return best;
}

}  // namespace cascade::core
