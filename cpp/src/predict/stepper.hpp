// One stream, one step at a time. This is what the public State holds.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cascade/packed_model.hpp"

namespace cascade::core {

class Stepper {
 public:
  Stepper(std::shared_ptr<const PackedModel> source, int part);
  Stepper(const Stepper& other) : Stepper(other.source_, other.part_) { take(other); }
  Stepper& operator=(const Stepper&) = delete;

  // Takes on the other's state and returns true, if it is of the same source and part.
  bool take(const Stepper& other) noexcept;
  void reset() noexcept;
  Status step(const Pattern& input) noexcept;

  [[nodiscard]] const PackedModel& source() const { return *source_; }
  [[nodiscard]] Index most_ids() const { return most_ids_; }
  [[nodiscard]] std::span<const float> prediction() const {
    return std::span(values_).first(source_->answers());
  }
  // Empty if there is no such layer.
  [[nodiscard]] std::span<const float> hidden(Index layer) const;
  [[nodiscard]] std::span<const int> clusters() const { return clusters_; }

 private:
  void run(const Pattern& input);

  std::shared_ptr<const PackedModel> source_;
  int part_;
  Index most_ids_;
  Engine engine_;
  // These two are only room to work in. The state itself is values_ and clusters_.
  Mixture mixture_;
  Block block_;
  std::vector<Index> starts_;  // in values_: of each layer that is shown, then of the state
  std::vector<float> values_;  // the prediction, the layers that are shown, the state
  std::vector<int> clusters_;
  std::int64_t steps_ = 0;  // ever taken, so that a lesion's noise never repeats
};

}  // namespace cascade::core
