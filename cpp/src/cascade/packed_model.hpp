// What states step with: one model's packed weights and its words.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <cascade/common.hpp>

#include "cascade/mixture.hpp"
#include "model/archive.hpp"

namespace cascade::core {

// Throws unless the archive holds exactly one.
const Model& only_member(const Archive&);

// Whether the pattern fits a layer of `units`.
Status check(const Pattern&, int units, Index most_ids) noexcept;

class Words {
 public:
  explicit Words(std::vector<std::string> words);
  Words(const Words&) = delete;
  Words& operator=(const Words&) = delete;

  [[nodiscard]] const std::vector<std::string>& list() const { return words_; }
  // The word's id, or else that of <unk>.
  [[nodiscard]] std::optional<int> find(std::string_view word) const noexcept;

 private:
  std::vector<std::string> words_;
  std::unordered_map<std::string_view, int> ids_;
};

class PackedModel {
 public:
  // `live` is empty, or has the weights under training for the primary and each stage. They must
  // outlive this, and are used for the parts that learn.
  explicit PackedModel(const Archive&, std::span<const PartView> live = {});

  // Takes the gate's shares, and which stages have started, from the model. Allocates nothing.
  void follow(const Model&);

  // kGate, kPrimary or a stage's index. Throws unless that part can predict.
  [[nodiscard]] int part_named(std::string_view name) const;
  [[nodiscard]] std::span<const PartView> views(int part) const;
  [[nodiscard]] bool has_started(Index stage) const { return started_[stage] != 0; }
  [[nodiscard]] bool takes(bool dense) const { return dense ? takes_values_ : takes_ids_; }

  [[nodiscard]] const Architecture& architecture() const { return architecture_; }
  [[nodiscard]] const std::vector<std::string>& stages() const { return stages_; }
  [[nodiscard]] const Words& input_words() const { return inputs_; }
  [[nodiscard]] const Words& output_words() const { return outputs_ ? *outputs_ : inputs_; }
  [[nodiscard]] bool has_words() const { return !inputs_.list().empty(); }
  // Whether it predicts its own next input.
  [[nodiscard]] bool reads_text() const { return has_words() && !outputs_; }
  [[nodiscard]] int boundary() const { return boundary_; }
  // The leading outputs that are its prediction.
  [[nodiscard]] int answers() const { return answers_; }
  [[nodiscard]] const Noise& noise() const { return noise_; }

 private:
  Architecture architecture_;
  Words inputs_;
  std::optional<Words> outputs_;
  int boundary_;
  int answers_;
  Noise noise_;
  bool takes_ids_;
  bool takes_values_ = true;
  std::vector<std::string> stages_;
  std::vector<char> started_;
  PackedParts packed_;
  std::vector<PartView> views_;  // the primary, then the stages
  std::vector<Shares> shares_;
};

}  // namespace cascade::core
