// Steps a 3/…/2 network on rows made with Eigen, and prints each prediction.
#include <cstdio>
#include <span>

#include <Eigen/Core>
#include <cascade/cascade.hpp>

int main(int /*count*/, char** arguments) try {
  const cascade::Model model = cascade::Model::load(arguments[1]);
  cascade::State state(model);
  const Eigen::VectorXf steps = Eigen::VectorXf::LinSpaced(5, 0, 4);
  const Eigen::MatrixXf rows = (steps * Eigen::RowVector3f(0.25F, -0.5F, 1)).array().exp().log();
  for (Eigen::Index r = 0; r < rows.rows(); ++r) {
    if (state.step(std::span(rows.row(r).data(), 3)) != cascade::Status::ok) return 1;
    std::printf("%.9g %.9g\n", state.prediction()[0], state.prediction()[1]);
  }
} catch (const cascade::Error& error) {
  std::printf("caught %s\n", error.what());
}
