#include "train/learner.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "train/population.hpp"

namespace cascade::core {
namespace {

constexpr std::int64_t kMaxBlock = 1'000'000;

// Prepares the archive's model as for a fit without validation data, whose end is unknown.
Model& planned(Archive& archive, const Options& options, const StepFormat& format) {
  const Architecture& architecture = only_member(archive).primary.architecture;
  Model& model = archive.members[0];
  const auto is_plain = [](const Rule& rule) {
    return rule.schedule == Schedule::constant && rule.valid_every == 0;
  };
  require(is_plain(options.primary) && std::ranges::all_of(options.stages, is_plain),
          "a learner has no end to schedule its rate by, and no validation data");
  for (const Stage& stage : model.stages) {
    require(format.ids_per_step > 0 || stage.segmentation.classes.empty(), "stage '", stage.name,
            "' has given classes, so it needs ids as inputs");
  }

  // One step of this form, so that whatever a fit would refuse is refused.
  const std::array<std::int64_t, 2> offsets = {0, 1};
  const int id = 0;
  const std::vector<float> zeros(std::max(architecture.inputs, architecture.outputs));
  Data step;
  step.offsets = offsets;
  if (format.ids_per_step > 0) step.input_ids = {&id, 1};
  if (format.ids_per_step == 0) step.input_rows = std::span(zeros).first(architecture.inputs);
  if (format.dense_targets) step.target_rows = std::span(zeros).first(architecture.outputs);
  if (!format.dense_targets) step.target_ids = {&id, 1};
  plan_fit(archive.members, options, step, {});
  model.progress.planned_steps = 0;
  model.progress.data = 0;
  return model;
}

std::int64_t capacity_of(const Options& options, std::int64_t longest_episode) {
  const bool whole = options.update_every == 0;
  const std::int64_t steps = whole ? longest_episode : options.update_every;
  require(steps >= 1 && steps <= kMaxBlock, whole ? "longest_episode" : "update_every", " is ",
          steps, "; expected 1 to ", kMaxBlock);
  return steps;
}

}  // namespace

Learner::Learner(Archive archive, const Options& options, const StepFormat& format,
                 std::int64_t longest_episode)
    : archive_(std::move(archive)),
      model_(planned(archive_, options, format)),
      format_(format),
      capacity_(capacity_of(options, longest_episode)),
      resets_(options.batching, model_.progress.epochs),
      trainer_(Engine(runs_in_lanes(model_)), {&model_}, format, nullptr),
      source_(archive_, trainer_.views()) {
  const Architecture& architecture = source_.architecture();
  held_.ids.resize(format.ids_per_step);
  held_.values.resize(format.ids_per_step == 0 ? architecture.inputs : 0);
  held_.target_values.resize(format.dense_targets ? architecture.outputs : 0);
  held_.target = 0;
  arriving_ = held_;

  // The block that needs most room goes on from the last, and all its next inputs lie outside it.
  const FlushDenormals flushing;
  trainer_.block().reserve(capacity_);
  for (std::int64_t tick = 0; tick < capacity_; ++tick) add(held_, tick > 0, &held_);
  trainer_.rehearse();
}

Status Learner::review(const Pattern& input, const Pattern& target) const noexcept {
  if (model_.diverged) return Status::diverged;
  const bool no_target = !target.is_dense() && target.ids().size() == 1 && target.ids()[0] == -1;
  if (input.is_dense() != (format_.ids_per_step == 0) ||
      (!no_target && target.is_dense() != format_.dense_targets)) {
    return Status::wrong_kind;
  }
  const Architecture& architecture = source_.architecture();
  Status status = check(input, architecture.inputs, format_.ids_per_step);
  if (status == Status::ok) status = check(target, architecture.outputs, 1);
  if (status == Status::ok && !can_learn(architecture, target.values())) return Status::bad_target;
  return status;
}

template <class Action>
Status Learner::guarded(const Action& action) noexcept {
  try {
    const FlushDenormals flushing;
    action();
  } catch (...) {
    return Status::failed;
  }
  return model_.diverged ? Status::diverged : Status::ok;
}

Status Learner::observe(const Pattern& input, const Pattern& target) noexcept {
  if (const Status status = review(input, target); status != Status::ok) return status;
  return guarded([&] {
    if (input.is_dense()) {
      std::ranges::copy(input.values(), arriving_.values.begin());
    } else {
      std::fill(std::ranges::copy(input.ids(), arriving_.ids.begin()).out, arriving_.ids.end(), -1);
    }
    std::ranges::copy(target.values(), arriving_.target_values.begin());
    arriving_.target = target.is_dense() ? 0 : target.ids()[0];
    if (holding_) feed(&arriving_);
    std::swap(held_, arriving_);
    holding_ = true;
    if (!trainer_.block().format().looks_ahead) feed(nullptr);
  });
}

Status Learner::end_episode() noexcept {
  if (model_.diverged) return Status::diverged;
  return guarded([&] {
    // In a text, the last target is the input that would have come next.
    const bool known = source_.reads_text() && format_.ids_per_step > 0 && !format_.dense_targets &&
                       held_.target >= 0;
    if (holding_ && known) {
      std::ranges::fill(arriving_.ids, -1);
      arriving_.ids[0] = held_.target;
    }
    if (holding_) feed(known ? &arriving_ : nullptr);
    if (model_.options.update_every == 0) update();
    if (!model_.options.batching.carry_context) ticks_ = 0;
  });
}

void Learner::end_epoch() {
  require(end_episode() != Status::failed, "the last episode could not be ended");
  if (!model_.diverged) {
    const FlushDenormals flushing;
    trainer_.end_epoch();
    source_.follow(model_);
    resets_ = Resets(model_.options.batching, model_.progress.epochs);
    ticks_ = 0;
  }
  require_sound();
}

void Learner::add(const Observation& now, bool fresh, const Observation* next) {
  Step step{now.ids.data(), now.values.data(), now.target, now.target_values.data()};
  if (next != nullptr && format_.ids_per_step > 0) step.next_ids = next->ids.data();
  if (next != nullptr && format_.ids_per_step == 0) step.next_values = next->values.data();
  trainer_.block().begin_tick(1, fresh);
  trainer_.block().add(step);
}

void Learner::feed(const Observation* next) {
  add(held_, resets_.at(ticks_++), next);
  holding_ = false;
  if (trainer_.block().rows() == capacity_) update();
}

void Learner::update() {
  trainer_.update();
  if (!trainer_.has_finite_losses(0)) model_.diverged = true;
  for (Index s = 0; s < std::ssize(model_.stages); ++s) {
    if (model_.stages[s].started || !trainer_.has_started(s)) continue;
    model_.stages[s].started = true;
    source_.follow(model_);
  }
}

const Archive& Learner::archive() {
  if (!model_.diverged) trainer_.store();
  require_sound();
  // There is no unfinished fit for Python to resume.
  model_.progress.last_epoch = model_.progress.epochs;
  return archive_;
}

void Learner::require_sound() const {
  if (model_.diverged) throw Diverged(describe(Status::diverged));
}

}  // namespace cascade::core
