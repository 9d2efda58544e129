#include <filesystem>

#include "base/error.hpp"
#include "base/machine.hpp"
#include "base/system.hpp"
#include "bindings.hpp"

namespace cascade::bindings {

void register_machine(py::module_& module) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const core::Diverged& error) {
      py::set_error(py::module_::import("cascade.errors").attr("DivergedError"), error.what());
    } catch (const core::Error& error) {
      // A message may quote bytes from a damaged file.
      const auto text = py::bytes(error.what()).attr("decode")("utf-8", "replace");
      const py::object raised = py::module_::import("cascade.errors").attr("CascadeError")(text);
      if (const auto* bad = dynamic_cast<const core::BadValue*>(&error)) {
        raised.attr("culprit") = bad->option;
      }
      py::set_error(py::type::handle_of(raised), raised);
    } catch (const std::filesystem::filesystem_error& error) {
      const int number = error.code().default_error_condition().value();  // as errno counts
      const py::module_ os = py::module_::import("os");
      const auto name = os.attr("fsdecode")(py::bytes(core::os::text_of(error.path1())));
      const auto raised = py::handle(PyExc_OSError)(number, os.attr("strerror")(number), name);
      py::set_error(py::type::handle_of(raised), raised);
    }
  });
  module.attr("version") = CASCADE_VERSION;
  module.def("isa", core::isa);
  module.def("cpu_architecture", core::cpu_architecture);
  module.def("available_isas", core::available_isas);
  module.def("default_threads", core::default_threads);
  module.def("measure_peak", core::measure_peak);
}

}  // namespace cascade::bindings
