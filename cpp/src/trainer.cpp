#include "trainer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

namespace cascade::core {
namespace {

constexpr float kNotMeasured = std::numeric_limits<float>::quiet_NaN();

Recording recording_of(const Rule& rule, const Model& model, const std::string& part) {
  return {rule.window, rule.dropout, Random(model.seed, "dropout " + part)};
}

bool is_due(const Rule& rule, std::int64_t updates) {
  return rule.valid_every > 0 && updates % rule.valid_every == 0;
}

Form with_look_ahead(Form form, const Options& options) {
  form.looks_ahead = !std::ranges::all_of(options.stages, &Rule::frozen);
  return form;
}

}  // namespace

bool in_step(const Model& a, const Model& b) {
  const auto alike = [](const Network& x, const Network& y) {
    return x.optimizer == y.optimizer && x.updates == y.updates &&
           x.epoch_targets == y.epoch_targets;
  };
  const auto stages_alike = [&](const Stage& s, const Stage& t) {
    return s.started == t.started && s.delay == t.delay && s.recent.size() == t.recent.size() &&
           s.segmentation.period == t.segmentation.period &&
           s.segmentation.period_steps == t.segmentation.period_steps &&
           alike(s.cascaded, t.cascaded);
  };
  return a.progress == b.progress && alike(a.primary, b.primary) &&
         std::ranges::equal(a.stages, b.stages, stages_alike);
}

// One network that learns.
struct Trainer::Pupil {
  Pupil(Weights& packed, Tape& its_tape, const Rule& rule)
      : weights(packed), tape(its_tape), descent(packed, rule) {}

  void read(Index lane, const Network& network, Index ids_per_step) {
    weights.read(lane, network.weights);
    descent.read(lane, network);
    tape.read(lane, network.memory, ids_per_step);
    loss[lane] = network.epoch_loss;
    targets = network.epoch_targets;
  }

  void write(Network& network, Index lane) {
    weights.write(network.weights, lane);
    descent.write(network, lane);
    tape.write(network.memory, lane);
    network.epoch_loss = loss[lane];
    network.epoch_targets = targets;
  }

  void learn(const Targets& given, Index count, bool keep_outputs, float rate) {
    tape.learn(given, keep_outputs, descent.begin(rate, tape.rows()));
    weights.engine()->total(loss.data(), tape.losses(), tape.rows());
    targets += count;
    descent.finish();
  }

  void rehearse(const Targets& given, bool keep_outputs) {
    Gradient unused{Buffer(weights.size()), {}};
    tape.learn(given, keep_outputs, unused);
  }

  [[nodiscard]] double mean_loss(Index lane) const {
    return targets == 0 ? kNotMeasured : loss[lane] / static_cast<double>(targets);
  }

  [[nodiscard]] bool is_sound(Index lane) const {
    // A softmax that is wrong by this many nats on average has blown up, finite or not.
    constexpr double kHopeless = 200;
    const bool softmax = weights.architecture().output == Output::softmax;
    const double most = softmax ? kHopeless : std::numeric_limits<float>::max();
    return (targets == 0 || mean_loss(lane) <= most) && descent.is_finite(lane);
  }

  void end_epoch() {
    loss.fill(0);
    targets = 0;
    tape.forget();
  }

  Weights& weights;
  Tape& tape;
  Descent descent;
  std::array<double, kMaxWidth> loss{};
  std::int64_t targets = 0;
};

struct Trainer::LiveStage {
  LiveStage(const Engine& engine, const Model& like, std::size_t its_index)
      : index(its_index),
        rule(like.options.stages[index]),
        packed(engine, like.primary.architecture, like.stages[index]),
        tape(packed, recording_of(rule, like, like.stages[index].name)),
        cascaded(packed.cascaded, tape.cascaded, rule),
        associator(packed.associator, tape.associator, rule),
        delay(like.stages[index].delay),
        started(like.stages[index].started),
        stream("prototypes " + like.stages[index].name) {}

  std::size_t index;
  Rule rule;
  PackedStage packed;
  StageTape tape;
  Pupil cascaded;
  Pupil associator;
  std::optional<Validator> validator;
  std::int64_t delay;
  bool started;
  std::vector<std::vector<float>> recent;  // for each member
  std::string stream;                      // of random numbers
  std::optional<KMeansStart> start;
};

Trainer::Trainer(const Engine& engine, std::vector<Model*> members, Form form,
                 const ValidationSet* valid)
    : engine_(engine),
      members_(std::move(members)),
      live_(members_.size(), 1),
      options_(members_[0]->options),
      progress_(members_[0]->progress),
      block_(engine, members_[0]->primary.architecture, with_look_ahead(form, options_)),
      primary_(engine, members_[0]->primary.architecture),
      tape_(primary_, kMaxHiddenLayers, recording_of(options_.primary, *members_[0], "primary")),
      feeder_(primary_, 1) {
  if (!options_.primary.frozen) {
    pupil_ = std::make_unique<Pupil>(primary_, tape_, options_.primary);
    if (valid != nullptr) validator_.emplace(*valid, primary_, nullptr, options_.primary.select);
  }
  for (std::size_t s = 0; s < options_.stages.size(); ++s) {
    if (options_.stages[s].frozen) continue;
    LiveStage& stage = *stages_.emplace_back(std::make_unique<LiveStage>(engine, *members_[0], s));
    needs_feeder_ = needs_feeder_ || !stage.packed.segmenter.is_given();
    if (valid != nullptr)
      stage.validator.emplace(*valid, primary_, &stage.packed, stage.rule.select);
  }

  for (Index lane = 0; lane < size(); ++lane) {
    const Model& model = *members_[lane];
    if (pupil_) {
      pupil_->read(lane, model.primary, form.ids_per_step);
    } else {
      primary_.read(lane, feeding_weights(model));
    }
    feeder_.read(lane, model.feeder_memory, form.ids_per_step);
    for (const auto& stage : stages_) {
      const Stage& stored = model.stages[stage->index];
      stage->packed.segmenter.read(lane, stored.segmentation, stored.segmentation.prototypes);
      stage->cascaded.read(lane, stored.cascaded, 0);
      stage->associator.read(lane, stored.associator, 0);
      stage->recent.push_back(stored.recent);
    }
  }
  if (pupil_) primary_.refresh_transposes();
  for (const auto& stage : stages_) stage->packed.cascaded.refresh_transposes();
}

Trainer::~Trainer() = default;

const PackedStage* Trainer::stage(std::size_t index) const {
  for (const auto& stage : stages_) {
    if (stage->index == index) return &stage->packed;
  }
  return nullptr;
}

bool Trainer::has_started(std::size_t index) const {
  return std::ranges::any_of(stages_,
                             [=](const auto& s) { return s->index == index && s->started; });
}

bool Trainer::has_finite_losses(Index lane) const {
  double sum = pupil_ ? pupil_->loss[lane] : 0;
  for (const auto& s : stages_) sum += s->cascaded.loss[lane] + s->associator.loss[lane];
  return std::isfinite(sum);
}

void Trainer::rehearse() {
  const Index rows = block_.rows();
  int window = options_.primary.window;
  for (const auto& stage : stages_) window = std::max(window, stage->rule.window);
  if (!stages_.empty()) block_.link();
  for (Index past = 0; past <= window + rows; past += rows) {
    if (needs_feeder_) {
      feeder_.forward(block_.ticks(), block_.inputs());
      feeder_.look_ahead(block_);
    }
    for (const auto& stage : stages_) {
      stage->tape.forward(block_, feeder_, true);
      stage->cascaded.rehearse(stage->tape.targets(), true);
      stage->tape.associate(block_);
      stage->associator.rehearse(block_.targets(), false);
    }
    if (!pupil_) continue;
    tape_.forward(block_.ticks(), block_.inputs());
    pupil_->rehearse(block_.targets(), false);
  }
  block_.clear();
  tape_.forget();
  feeder_.forget();
  for (const auto& stage : stages_) {
    stage->tape.cascaded.forget();
    stage->tape.associator.forget();
    Segmenter& segmenter = stage->packed.segmenter;
    segmenter.reserve(rows);
    if (stage->started || segmenter.is_given()) continue;
    const Index units = feeder_.shape(0).units;
    stage->start.emplace(units, segmenter.shape().units);
    for (std::vector<float>& recent : stage->recent) {
      recent.reserve(recent.size() + (start_points(segmenter.shape().units) + 2 * rows) * units);
    }
  }
}

std::int64_t Trainer::ticks_to_update() const {
  if (options_.update_every == 0) return std::numeric_limits<std::int64_t>::max();
  return options_.update_every - std::ssize(block_.ticks());
}

bool Trainer::stepped(bool sequence_ended) {
  const bool due = options_.update_every == 0 ? sequence_ended : ticks_to_update() <= 0;
  if (due) update();
  return due;
}

float Trainer::rate(const Rule& rule, float full) const {
  if (rule.schedule == Schedule::constant || progress_.planned_steps == 0) return full;
  const double left = 1 - static_cast<double>(progress_.steps - progress_.first_step) /
                              static_cast<double>(progress_.planned_steps);
  return static_cast<float>(
      full * std::clamp(rule.schedule == Schedule::late ? 2 * left : left, 0.0, 1.0));
}

// Every part sees the block with the weights and prototypes of the last update.
void Trainer::update() {
  if (block_.rows() == 0) return;
  if (!stages_.empty()) block_.link();
  if (needs_feeder_) feeder_.forward(block_.ticks(), block_.inputs());
  bool looked_ahead = !needs_feeder_;
  for (const auto& stage : stages_) {
    if (!stage->started) wait_or_start(*stage);
    if (!stage->started) continue;
    if (!std::exchange(looked_ahead, true)) feeder_.look_ahead(block_);
    train(*stage);
  }
  if (pupil_) {
    tape_.forward(block_.ticks(), block_.inputs(), progress_.steps);
    pupil_->learn(block_.targets(), block_.target_count(), false,
                  rate(options_.primary, options_.primary.learning_rate));
  }
  progress_.ticks += std::ssize(block_.ticks());
  progress_.steps += block_.rows();
  ++progress_.updates;
  block_.clear();
  validate_if_due();
}

void Trainer::validate_if_due() {
  if (validator_ && is_due(options_.primary, progress_.updates)) validate(nullptr, false);
  for (const auto& stage : stages_) {
    if (stage->started && stage->validator && is_due(stage->rule, progress_.updates)) {
      validate(stage.get(), false);
    }
  }
}

void Trainer::wait_or_start(LiveStage& stage) {
  Segmenter& segmenter = stage.packed.segmenter;
  stage.delay = std::max<std::int64_t>(0, stage.delay - block_.rows());
  if (segmenter.is_given()) {
    stage.started = stage.delay == 0;
    return;
  }
  const Index clusters = segmenter.shape().units;
  const Index wanted = start_points(clusters);
  if (stage.delay >= wanted) return;
  const Shape& point = feeder_.shape(0);
  for (Index lane = 0; lane < size(); ++lane) {
    std::vector<float>& recent = stage.recent[lane];
    for (Index r = std::max<Index>(0, block_.rows() - wanted); r < block_.rows(); ++r) {
      recent.resize(recent.size() + point.units);
      engine_.get(&recent.back() + 1 - point.units, feeder_.hidden(0) + r * point.stride, lane,
                  point.units);
    }
    const Index count = std::min(wanted, std::ssize(recent) / point.units);
    if (stage.delay > 0 || count < clusters) continue;
    const Stage& stored = members_[lane]->stages[stage.index];
    if (!stage.start) stage.start.emplace(point.units, clusters);
    segmenter.read(lane, stored.segmentation,
                   stage.start->run(std::span(recent).last(count * point.units),
                                    Random(members_[lane]->seed, stage.stream)));
    recent.clear();
    stage.started = true;
  }
}

void Trainer::train(LiveStage& stage) {
  StageTape& tape = stage.tape;
  tape.forward(block_, feeder_, true, progress_.steps);
  stage.cascaded.learn(tape.targets(), tape.target_count(), true,
                       rate(stage.rule, stage.rule.learning_rate));
  tape.associate(block_);
  stage.associator.learn(block_.targets(), block_.target_count(), false,
                         rate(stage.rule, stage.rule.associator_rate));
  if (!stage.packed.segmenter.is_given()) {
    stage.packed.segmenter.adapt(feeder_.hidden(0), block_.rows(), tape.winners(), tape.bits());
  }
}

Verdicts Trainer::validate(LiveStage* stage, bool thorough) {
  const Verdicts verdicts =
      (stage == nullptr ? validator_ : stage->validator)->judge(thorough, size(), stop_);
  for (Index lane = 0; lane < size(); ++lane) {
    Model& model = *members_[lane];
    Snapshot& best = stage == nullptr ? model.best : model.stages[stage->index].best;
    const Verdict& v = verdicts[lane];
    const bool better = best.weights.empty() ||
                        std::tie(v.score, v.tie_break) < std::tie(best.score, best.tie_break);
    if (live_[lane] == 0 || !better || !std::isfinite(v.score + v.tie_break)) continue;
    Snapshot& taken = spare_;
    taken.feeder.clear();
    taken.prototypes.clear();
    taken.associator.clear();
    if (stage == nullptr) {
      primary_.write(taken.weights, lane);
    } else {
      stage->packed.cascaded.write(taken.weights, lane);
      stage->packed.associator.write(taken.associator, lane);
      stage->packed.segmenter.write_prototypes(taken.prototypes, lane);
      primary_.write_first_layer(taken.feeder, lane);
    }
    if (!std::ranges::all_of(
            std::array{&taken.weights, &taken.feeder, &taken.prototypes, &taken.associator},
            [](const auto* values) { return all_finite(*values); })) {
      continue;
    }
    taken.select = (stage == nullptr ? options_.primary : stage->rule).select;
    taken.score = v.score;
    taken.tie_break = v.tie_break;
    taken.epoch = progress_.epochs + 1;
    std::swap(best, taken);
  }
  return verdicts;
}

bool Trainer::is_sound(Index lane) const {
  return (!pupil_ || pupil_->is_sound(lane)) &&
         std::ranges::all_of(stages_, [&](const auto& stage) {
           return stage->cascaded.is_sound(lane) && stage->associator.is_sound(lane) &&
                  stage->packed.segmenter.is_finite(lane) && all_finite(stage->recent[lane]);
         });
}

void Trainer::retire_diverged() {
  for (Index lane = 0; lane < size(); ++lane) {
    if (live_[lane] == 0 || is_sound(lane)) continue;
    live_[lane] = 0;
    members_[lane]->diverged = true;
  }
}

void Trainer::end_epoch() {
  update();
  retire_diverged();
  std::vector<std::pair<Model*, Record>> records;  // held back until no validation can be cut short
  const auto record = [&](LiveStage* stage, const Pupil& pupil) {
    const bool validated = (stage == nullptr ? validator_ : stage->validator).has_value();
    const Verdicts verdicts = validated ? validate(stage, true) : Verdicts{};
    const auto measured = [&](double value) {
      return validated ? static_cast<float>(value) : kNotMeasured;
    };
    for (Index lane = 0; lane < size(); ++lane) {
      if (live_[lane] == 0) continue;
      const Verdict& v = verdicts[lane];
      records.emplace_back(
          members_[lane],
          Record{
              static_cast<int>(progress_.epochs + 1),
              stage == nullptr ? kPrimary : static_cast<int>(stage->index),
              static_cast<float>(pupil.mean_loss(lane)),
              stage == nullptr ? kNotMeasured : static_cast<float>(stage->cascaded.mean_loss(lane)),
              measured(v.loss), measured(v.errors), measured(v.run)});
    }
  };
  if (pupil_) record(nullptr, *pupil_);
  for (const auto& stage : stages_) {
    if (stage->started) record(stage.get(), stage->associator);
  }
  for (const auto& [model, each] : records) model->history.push_back(each);
  if (pupil_) pupil_->end_epoch();
  for (const auto& stage : stages_) {
    stage->cascaded.end_epoch();
    stage->associator.end_epoch();
  }
  feeder_.forget();
  ++progress_.epochs;
  progress_.ticks = 0;
  write_members();
  retire_impatient();
}

void Trainer::retire_impatient() {
  if (options_.patience == 0 ||
      !std::ranges::all_of(stages_, [](const auto& stage) { return stage->started; }))
    return;
  for (Index lane = 0; lane < size(); ++lane) {
    Model& model = *members_[lane];
    std::int64_t improved = std::max(progress_.first_epoch, model.best.epoch);
    for (const Stage& stage : model.stages) improved = std::max(improved, stage.best.epoch);
    if (live_[lane] == 0 || progress_.epochs - improved < options_.patience) continue;
    live_[lane] = 0;
    model.progress.last_epoch = progress_.epochs;
  }
}

void Trainer::store() {
  retire_diverged();
  write_members();
}

void Trainer::write_members() {
  for (Index lane = 0; lane < size(); ++lane) {
    if (live_[lane] == 0) continue;
    Model& model = *members_[lane];
    model.progress = progress_;
    if (pupil_) pupil_->write(model.primary, lane);
    feeder_.write(model.feeder_memory, lane);
    for (const auto& stage : stages_) {
      Stage& stored = model.stages[stage->index];
      stored.delay = stage->delay;
      stored.started = stage->started;
      stored.recent = std::vector<float>(stage->recent[lane]);
      if (!stage->started) continue;
      stage->packed.segmenter.write(stored.segmentation, lane);
      stage->cascaded.write(stored.cascaded, lane);
      stage->associator.write(stored.associator, lane);
    }
  }
}

bool Trainer::has_live_members() const { return std::ranges::find(live_, 1) != live_.end(); }

double Trainer::running_loss() const {
  const Pupil* pupil = pupil_ || stages_.empty() ? pupil_.get() : &stages_[0]->associator;
  if (pupil == nullptr || pupil->targets == 0) return kNotMeasured;
  double sum = 0;
  int count = 0;
  for (Index lane = 0; lane < size(); ++lane) {
    if (live_[lane] == 0 || !std::isfinite(pupil->loss[lane])) continue;
    sum += pupil->mean_loss(lane);
    ++count;
  }
  return count == 0 ? std::numeric_limits<double>::infinity() : sum / count;
}

}  // namespace cascade::core
