// A robot patrols a building, and learns online to predict its next sensor readings.
//
//   simulator [MODEL [READINGS]]
//
// saves what it has learnt to MODEL, and every reading to READINGS, one a line.
#include <array>
#include <cstdio>
#include <exception>
#include <fstream>
#include <iomanip>
#include <random>
#include <span>

#include <cascade/cascade.hpp>

namespace {

using Reading = std::array<float, 4>;  // light, warmth, noise, humidity

constexpr int kEpisodes = 400;
constexpr int kStepsInEpisode = 60;
constexpr int kEpisodesInReport = 50;

// The route passes through the hall twice, so a reading alone does not tell what comes next.
class Building {
 public:
  Reading enter() {
    steps_ = 0;
    return move();
  }

  Reading move() {
    constexpr Reading kHall = {0.2F, 0.4F, 0.1F, 0.3F};
    constexpr Reading kKitchen = {0.7F, 0.9F, 0.8F, 0.6F};
    constexpr Reading kGarden = {1.0F, 0.1F, 0.3F, 0.9F};
    constexpr std::array kRoute = {kHall, kHall, kKitchen, kKitchen, kHall, kHall, kGarden};
    Reading reading = kRoute[steps_++ % kRoute.size()];
    for (float& sensor : reading) sensor += jitter_(random_);
    return reading;
  }

 private:
  std::size_t steps_ = 0;
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): runs must repeat
  std::uniform_real_distribution<float> jitter_{-0.05F, 0.05F};
};

double squared_error(std::span<const float> guess, const Reading& truth) {
  double sum = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const double miss = static_cast<double>(guess[i]) - truth[i];
    sum += miss * miss;
  }
  return sum;
}

void expect(cascade::Status status) {
  if (status != cascade::Status::ok) throw cascade::Error(describe(status));
}

void simulate(const char* model_path, std::ostream& log) {
  cascade::Learner learner(
      {.architecture = "4/8/16R/4",
       .output = "linear",
       .seed = 1,
       .stages = {{.clusters = 3, .hidden = "8R", .delay_steps = 2000}}},
      {.rule = {.learning_rate = 0.01}, .dense_inputs = true, .dense_targets = true});
  cascade::State belief(learner);
  Building building;
  const auto logged = [&](const Reading& reading) {
    for (const float sensor : reading) log << std::setprecision(9) << sensor << ' ';
    log << '\n';
    return reading;
  };

  std::puts("steps,cascade,no_change,cluster");
  double error = 0;
  double naive_error = 0;
  for (int episode = 1; episode <= kEpisodes; ++episode) {
    belief.reset();
    Reading now = logged(building.enter());
    for (int step = 0; step < kStepsInEpisode; ++step) {
      expect(belief.step(now));  // the prediction is made before the world moves
      const Reading next = logged(building.move());
      error += squared_error(belief.prediction(), next);
      naive_error += squared_error(now, next);
      expect(learner.observe(now, next));
      now = next;
    }
    expect(learner.end_episode());
    if (episode % kEpisodesInReport != 0) continue;
    constexpr double kSteps = kEpisodesInReport * kStepsInEpisode;
    std::printf("%d,%.6f,%.6f,%d\n", episode * kStepsInEpisode, error / kSteps,
                naive_error / kSteps, belief.clusters()[0]);
    error = naive_error = 0;
  }
  learner.end_epoch();
  if (model_path != nullptr) learner.save(model_path);
}

}  // namespace

int main(int count, char** arguments) try {
  std::ofstream log;
  if (count > 2) {
    log.exceptions(std::ios::failbit);
    log.open(arguments[2]);
  }
  simulate(count > 1 ? arguments[1] : nullptr, log);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
