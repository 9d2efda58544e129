#include "cascade/packed_model.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace cascade::core {

const Model& only_member(const Archive& archive) {
  require(!archive.members.empty(),
          "found no network with weights; expected a model that has been fitted, or has a "
          "vocabulary");
  require(archive.members.size() == 1, "found a population of ", archive.members.size(),
          "; expected one model, such as population[0]");
  return archive.members[0];
}

Status check(const Pattern& pattern, int units, Index most_ids) noexcept {
  if (pattern.is_dense()) {
    if (std::ssize(pattern.values()) != units) return Status::wrong_size;
    const auto is_finite = [](float value) { return std::isfinite(value); };
    return std::ranges::all_of(pattern.values(), is_finite) ? Status::ok : Status::not_finite;
  }
  if (std::ssize(pattern.ids()) > most_ids) return Status::wrong_size;
  const auto in_range = [=](int id) { return id >= -1 && id < units; };
  return std::ranges::all_of(pattern.ids(), in_range) ? Status::ok : Status::bad_id;
}

Words::Words(std::vector<std::string> words) : words_(std::move(words)) {
  ids_.reserve(words_.size());
  for (int id = 0; id < std::ssize(words_); ++id) ids_.emplace(words_[id], id);
}

std::optional<int> Words::find(std::string_view word) const noexcept {
  auto found = ids_.find(word);
  if (found == ids_.end()) found = ids_.find("<unk>");
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

PackedModel::PackedModel(const Archive& archive, std::span<const PartView> live)
    : architecture_(only_member(archive).primary.architecture),
      inputs_(archive.input_words),
      boundary_(archive.boundary),
      answers_(archive.answers > 0 ? archive.answers : architecture_.outputs),
      noise_(archive.members[0].noise),
      takes_ids_(architecture_.class_ends.empty() || !architecture_.hidden.empty()) {
  const std::vector<std::string>& words = archive.output_words;
  if (!words.empty()) outputs_.emplace(std::vector(words.begin(), words.begin() + answers_));
  const Model& model = archive.members[0];
  const Engine engine = live.empty() ? Engine(false) : live[0].primary->engine();
  started_.resize(model.stages.size());
  shares_.resize(model.stages.size() + 1);
  for (int part = kPrimary; part < std::ssize(model.stages); ++part) {
    const Stage* stage = part == kPrimary ? nullptr : &model.stages[part];
    const Rule& rule = stage == nullptr ? model.options.primary : model.options.stages[part];
    PartView view{};
    if (!live.empty() && !rule.frozen) {
      view = live[part + 1];
    } else {
      view =
          packed_.emplace_back(std::make_unique<PackedPart>(engine, archive.members, part))->view();
      // Without a snapshot, a frozen stage is fed by whatever the primary has become.
      if (!live.empty() && stage != nullptr && stage->best.feeder.empty()) {
        view.primary = live[0].primary;
      }
    }
    view.share = &shares_[part + 1];
    views_.push_back(view);
    if (stage == nullptr) continue;
    stages_.push_back(stage->name);
    takes_values_ = takes_values_ && stage->segmentation.classes.empty();
  }
  follow(model);
}

void PackedModel::follow(const Model& model) {
  std::array<double, kMaxStages + 1> shares{};
  write_gate_shares(model, std::span(shares).first(shares_.size()));
  for (std::size_t i = 0; i < shares_.size(); ++i) shares_[i].fill(static_cast<float>(shares[i]));
  for (std::size_t s = 0; s < started_.size(); ++s) started_[s] = model.stages[s].started ? 1 : 0;
}

int PackedModel::part_named(std::string_view name) const {
  if (name == "gate") return stages_.empty() ? kPrimary : kGate;
  if (name == "primary") return kPrimary;
  std::string names = "gate, primary";
  for (int s = 0; s < std::ssize(stages_); ++s) {
    names += ", " + stages_[s];
    if (stages_[s] != name) continue;
    require(has_started(s), "stage '", name, "' has not started: train past its delay");
    return s;
  }
  fail("found the part '", name, "'; expected one of ", names);
}

std::span<const PartView> PackedModel::views(int part) const {
  return part == kGate ? std::span(views_) : std::span(views_).subspan(part + 1, 1);
}

}  // namespace cascade::core
