// Training online, one observation at a time.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "common.hpp"
#include "model.hpp"
#include "options.hpp"

namespace cascade {

namespace core {
class Learner;
}

// Trains a network or a whole cascade as Python's `fit` does, with episodes for sequences. To
// predict as it learns, make a State of it. One thread at a time may use it and those states.
class CASCADE_PUBLIC Learner {
 public:
  explicit Learner(const Design& design, const Training& training = {});
  // Goes on from the weights that a saved model predicts with, at the start of an episode.
  static Learner load(const std::filesystem::path& path, const Training& training = {});
  // The same two with options as text, which cascade.h describes. Text reaches every option.
  static Learner from_text(std::string_view options);
  static Learner from_text(const std::filesystem::path& path, std::string_view options);

  Learner(Learner&&) noexcept = default;
  Learner& operator=(Learner&&) noexcept = default;
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;
  ~Learner() = default;

  // These two allocate nothing and take no lock. A step without a target only moves the context
  // on. A cascade learns from a step once it has the next, whose cluster is its stages' target.
  Status observe(const Pattern& input, const Pattern& target = {}) noexcept;
  Status end_episode() noexcept;

  // Ends the episode, learns from the steps since the last update, and adds to the history.
  void end_epoch();

  // These give the weights as of the last update. They throw if training has diverged.
  [[nodiscard]] Model model() const;
  void save(const std::filesystem::path& path) const;

 private:
  friend class State;
  explicit Learner(std::shared_ptr<core::Learner> learner) : learner_(std::move(learner)) {}

  std::shared_ptr<core::Learner> learner_;
};

}  // namespace cascade
