// Reads ids. Prints the nanoseconds of CPU time in one step and in one observation, the best of
// many passes, and then the last prediction.
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <iostream>
#include <iterator>
#include <vector>

#include <cascade/cascade.hpp>

int main(int /*count*/, char** arguments) try {
  const std::vector<int> ids(std::istream_iterator<int>(std::cin), {});
  const auto best_of = [&](const auto& action) {
    double best = 1e30;
    for (int pass = 0; pass < 30; ++pass) {
      const std::clock_t start = std::clock();
      for (std::size_t i = 0; i < ids.size(); ++i) {
        if (action(i) != cascade::Status::ok) std::abort();
      }
      best = std::min(best, static_cast<double>(std::clock() - start));
    }
    return 1e9 * best / CLOCKS_PER_SEC / static_cast<double>(ids.size());
  };

  cascade::State state(cascade::Model::load(arguments[1]));
  cascade::Learner learner = cascade::Learner::load(arguments[1]);
  const auto observe = [&](std::size_t i) {
    return learner.observe(ids[i], ids[(i + 1) % ids.size()]);
  };
  const auto step = [&](std::size_t i) {
    if (i == 0) state.reset();
    return state.step(ids[i]);
  };
  std::cout << best_of(step) << ' ' << best_of(observe);
  for (const float probability : state.prediction()) std::cout << ' ' << probability;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
