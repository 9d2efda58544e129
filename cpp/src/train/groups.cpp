#include "train/groups.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

#include "data/walk.hpp"
#include "model/parts.hpp"
#include "train/trainer.hpp"

namespace cascade::core {
namespace {

// A lazy update skips the same rows in every lane.
bool can_be_woven(const Options& options) {
  return !options.primary.lazy_inputs || options.primary.frozen;
}

bool are_of_a_kind(const Trainee& a, const Trainee& b) {
  const auto have_one_form = [](const Data* x, const Data* y) {
    return x == y || (x != nullptr && y != nullptr && format_of(*x, false) == format_of(*y, false));
  };
  return a.until == b.until && have_one_form(a.data, b.data) && have_one_form(a.valid, b.valid) &&
         same_shape(*a.model, *b.model) && can_share_lanes(*a.model, *b.model);
}

// Members in step fill groups of their own, which are faster. The runs that are left over are woven
// together, whole, and beside others of about their length.
void add_groups(std::vector<Group>& groups, std::vector<Trainee> kind) {
  std::ranges::stable_sort(kind, {}, [](const Trainee& each) {
    const Progress& p = each.model->progress;
    return std::tuple(-p.planned_steps, p.data, batching_of(*each.model).shuffle_seed, p);
  });
  const Model& like = *kind[0].model;
  const Index lanes = Engine(runs_in_lanes(like)).lanes();
  std::vector<Group> runs;
  for (const Trainee& each : kind) {
    if (runs.empty() || std::ssize(runs.back().members) == lanes ||
        !in_step(*runs.back().members[0].model, *each.model)) {
      runs.emplace_back();
    }
    runs.back().members.push_back(each);
  }
  const bool weaves = can_be_woven(like.options);
  std::vector<std::size_t> unfilled;
  for (Group& run : runs) {
    const auto found = std::ranges::find_if(unfilled, [&](std::size_t at) {
      return std::ssize(groups[at].members) + std::ssize(run.members) <= lanes;
    });
    if (found == unfilled.end()) {
      if (weaves && std::ssize(run.members) < lanes) unfilled.push_back(groups.size());
      groups.push_back(std::move(run));
      continue;
    }
    Group& group = groups[*found];
    group.members.insert(group.members.end(), run.members.begin(), run.members.end());
    group.woven = true;
    if (std::ssize(group.members) == lanes) unfilled.erase(found);
  }
}

}  // namespace

std::vector<Group> groups_of(std::span<const Trainee> members) {
  std::vector<std::vector<Trainee>> kinds;
  for (const Trainee& each : members) {
    const auto found =
        std::ranges::find_if(kinds, [&](const auto& kind) { return are_of_a_kind(kind[0], each); });
    (found == kinds.end() ? kinds.emplace_back() : *found).push_back(each);
  }
  std::vector<Group> groups;
  for (std::vector<Trainee>& kind : kinds) add_groups(groups, std::move(kind));
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Group& group) { return steps_left(*group.members[0].model); });
  return groups;
}

}  // namespace cascade::core
