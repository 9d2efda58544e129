#include "predict/stepper.hpp"

#include <algorithm>
#include <numeric>

#include "data/data.hpp"

namespace cascade::core {

Stepper::Stepper(std::shared_ptr<const PackedModel> source, int part)
    : source_(std::move(source)),
      part_(part),
      most_ids_(std::clamp(source_->architecture().inputs, 64, kMaxIdsPerStep)),
      engine_(source_->views(part)[0].primary->engine()),
      mixture_(source_->views(part), source_->has_words()),
      block_(engine_, source_->architecture(), {.ids_per_step = most_ids_}) {
  const Tape& shown = mixture_.parts()[0].inner();
  starts_.push_back(source_->architecture().outputs);
  for (Index l = 0; l < shown.depth(); ++l)
    starts_.push_back(starts_.back() + shown.shape(l).units);
  values_.resize(starts_.back() + mixture_.initial_state().size());
  for (PartTape& each : mixture_.parts()) {
    each.primary.disturb(disturbance_of(source_->noise()));
    if (each.stage) clusters_.push_back(-1);
  }

  // After a first step and one that goes on from it, every work buffer has its full size.
  block_.reserve(1);
  block_.set_ids_per_step(0);
  block_.reserve(1);
  const std::vector<float> zeros(source_->architecture().inputs);
  for (int step = 0; step < 2; ++step) run(source_->takes(false) ? Pattern() : zeros);
  reset();
}

bool Stepper::take(const Stepper& other) noexcept {
  if (source_ != other.source_ || part_ != other.part_) return false;
  if (this != &other) {
    std::ranges::copy(other.values_, values_.begin());
    std::ranges::copy(other.clusters_, clusters_.begin());
    steps_ = other.steps_;
  }
  return true;
}

void Stepper::reset() noexcept {
  std::ranges::fill(values_, 0.0F);
  std::ranges::fill(clusters_, -1);
  std::ranges::copy(mixture_.initial_state(), values_.begin() + starts_.back());
}

Status Stepper::step(const Pattern& input) noexcept {
  if (!source_->takes(input.is_dense())) return Status::wrong_kind;
  const Status status = check(input, source_->architecture().inputs, most_ids_);
  if (status != Status::ok) return status;
  try {
    const FlushDenormals flushing;
    run(input);
  } catch (...) {
    return Status::failed;
  }
  return Status::ok;
}

// A small network's step is mostly calls, so they are inlined where the build can see them.
__attribute__((flatten)) void Stepper::run(const Pattern& input) {
  block_.clear();
  block_.set_ids_per_step(input.is_dense() ? 0 : std::ssize(input.ids()));
  block_.first_step = steps_++;
  block_.begin_tick(1, false);
  block_.add({.ids = input.ids().data(), .values = input.values().data()});
  float* state = values_.data() + starts_.back();
  for (const Mixture::StatePiece& piece : mixture_.state()) {
    piece.tape->supply_past(1);
    piece.tape->put_state(0, 0, state + piece.at);
  }

  mixture_.run(block_, true);

  for (const Mixture::StatePiece& piece : mixture_.state()) {
    const int stage = part_ == kGate ? piece.cascaded_of - 1 : part_;
    if (piece.cascaded_of < 0 || source_->has_started(stage))
      piece.tape->get_state(state + piece.at, 0, 0);
  }
  const Tape& shown = mixture_.parts()[0].inner();
  for (Index l = 0; l < shown.depth(); ++l) {
    engine_.get(&values_[starts_[l]], shown.hidden(l), 0, shown.shape(l).units);
  }
  engine_.get(values_.data(), mixture_.outputs(), 0, starts_[0]);
  if (source_->answers() < starts_[0]) {
    const std::span<float> answers = std::span(values_).first(source_->answers());
    const float total = std::accumulate(answers.begin(), answers.end(), 0.0F);
    for (float& each : answers) each /= total;
  }
  Index at = 0;
  for (const PartTape& each : mixture_.parts()) {
    if (!each.stage) continue;
    clusters_[at] = source_->has_started(std::max(part_, 0) + at) ? each.stage->winners()[0] : -1;
    ++at;
  }
}

std::span<const float> Stepper::hidden(Index layer) const {
  if (layer < 0 || layer + 1 >= std::ssize(starts_)) return {};
  return std::span(values_).subspan(starts_[layer], starts_[layer + 1] - starts_[layer]);
}

}  // namespace cascade::core
