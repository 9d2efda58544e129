#include "bindings.hpp"
#include "predict/stepper.hpp"
#include "train/online.hpp"

namespace cascade::bindings {
namespace {

// Python passes an int, or a contiguous array of int32 or float32.
Pattern pattern_of(const py::handle& given) {
  if (py::isinstance<py::int_>(given)) return given.cast<int>();
  if (py::isinstance<Array<int>>(given)) return view(py::reinterpret_borrow<Array<int>>(given));
  if (py::isinstance<Array<float>>(given)) return view(py::reinterpret_borrow<Array<float>>(given));
  throw py::type_error("expected an id, or an array of int32 or float32");
}

void raise_unless_ok(Status status) {
  if (status == Status::diverged) throw core::Diverged(describe(status));
  if (status != Status::ok) throw Error(describe(status));
}

template <class T>
Array<T> copy_of(std::span<const T> values) {
  return Array<T>(std::ssize(values), values.data());
}

}  // namespace

// The GIL is kept, so Python threads that share a state or a learner take turns.
void register_online(py::module_& module) {
  using core::PackedModel;
  using core::Stepper;
  using Online = core::Learner;

  py::class_<PackedModel, std::shared_ptr<PackedModel>>(module, "PackedModel")
      .def(py::init<const core::Archive&>());

  py::class_<Stepper>(module, "Stepper")
      .def(py::init([](const std::shared_ptr<PackedModel>& source, const std::string& part) {
        return std::make_unique<Stepper>(source, source->part_named(part));
      }))
      .def("copy", [](const Stepper& self) { return std::make_unique<Stepper>(self); })
      .def("reset", [](Stepper& self) { self.reset(); })
      .def("step", [](Stepper& self,
                      const py::handle& input) { raise_unless_ok(self.step(pattern_of(input))); })
      .def("prediction", [](const Stepper& self) { return copy_of(self.prediction()); })
      .def("hidden", [](const Stepper& self, int layer) { return copy_of(self.hidden(layer)); })
      .def("clusters", [](const Stepper& self) { return copy_of(self.clusters()); });

  py::class_<Online, std::shared_ptr<Online>>(module, "Learner")
      .def(py::init(&core::make_learner))
      .def("packed",
           [](const std::shared_ptr<Online>& self) {
             return std::const_pointer_cast<PackedModel>(core::packed_model_of(self));
           })
      .def("observe",
           [](Online& self, const py::handle& input, const py::handle& target) {
             raise_unless_ok(self.observe(pattern_of(input), pattern_of(target)));
           })
      .def("end_episode", [](Online& self) { raise_unless_ok(self.end_episode()); })
      .def("end_epoch", &Online::end_epoch)
      .def("archive", [](Online& self) { return core::Archive(self.archive()); });
}

}  // namespace cascade::bindings
