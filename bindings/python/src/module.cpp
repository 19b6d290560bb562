#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/src/diagnostics.h"
#include "bindings/python/src/files.h"
#include "bindings/python/src/interpreter.h"
#include "bindings/python/src/python_pipeline.h"
#include "core/base/types/type_table.h"
#include "perch/ops.hpp"
#include "runtime/inspect/graph_bytes.h"
#include "runtime/inspect/inspect.h"
#include "runtime/inspect/installation.h"
#include "runtime/inspect/settings.h"

// perch._core. perch/_core.pyi declares it, and perch/_pipeline.py makes it pleasant.
namespace perch::python {
namespace {

using Shapes = std::map<std::string, std::vector<std::int64_t>>;

std::map<std::string, Dims> dims_of(const Shapes& shapes) {
  std::map<std::string, Dims> dims;
  for (const auto& [name, shape] : shapes) dims.emplace(name, Dims(shape));
  return dims;
}

nb::object initial_of(const Array& initial) {
  if (!initial) return nb::none();
  if (initial.type() != Type::bf16) return numpy_array_of(initial);
  // NumPy needs another package for bf16, and a description must not.
  const std::vector<float> floats = initial.to_vector<float>();
  return numpy_array_of(Array::copy_of(view(floats.data(), initial.shape())));
}

nb::list list_of(const std::vector<Description>& descriptions) {
  nb::list list;
  for (const auto& [name, type, shape, doc, min, max, initial, changes] : descriptions) {
    list.append(nb::make_tuple(name, std::string(name_of(type)),
                               shape ? nb::object(tuple_of(*shape)) : nb::none(), doc, min, max,
                               initial_of(initial), changes));
  }
  return list;
}

nb::list numpy_names() {
  nb::list names;
  for (const TypeInfo& type : type_table) names.append(std::string(type.numpy_name));
  return names;
}

void declare_options(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def("__init__",
           [](Options* self, const std::vector<std::filesystem::path>& plugins) {
             Ops ops;
             for (const auto& plugin : plugins) ops.load_plugin(plugin);
             new (self) Options{.ops = ops, .on_warning = hold_warning};
           })
      .def_rw("device", &Options::device)
      .def_rw("launcher", &Options::launcher)
      .def_rw("threads", &Options::threads)
      .def_rw("memory", &Options::memory)
      .def_rw("arch", &Options::arch)
      .def_rw("place", &Options::place)
      .def_rw("passes_off", &Options::passes_off)
      .def_rw("tables", &Options::tables)
      .def_rw("capturable", &Options::capturable);
}

void declare_loading(nb::class_<PythonPipeline>& type) {
  using Path = std::filesystem::path;
  type.def(nb::init<const PythonPipeline&>())
      .def("__init__",
           [](PythonPipeline* self, const Options& options, const Path& path) {
             new (self) PythonPipeline(unlocked([&] { return Pipeline::load(path, options); }));
           })
      .def("__init__",
           [](PythonPipeline* self, const Options& options, const std::string& text,
              const Path& folder) {
             new (self)
                 PythonPipeline(unlocked([&] { return Pipeline::parse(text, options, folder); }));
           })
      .def("__init__",
           [](PythonPipeline* self, const nb::bytes& bytes, const Options& options) {
             Graph graph = graph_from_bytes({bytes.c_str(), bytes.size()}, *options.ops);
             new (self) PythonPipeline(make_pipeline(std::move(graph), options));
           })
      .def("_bytes", [](const PythonPipeline& self) {
        const auto pipeline = self.turn();
        const std::string bytes = graph_to_bytes(graph_of(*pipeline), *options_of(*pipeline).ops);
        return nb::bytes(bytes.data(), bytes.size());
      });
}

void declare_running(nb::class_<PythonPipeline>& type) {
  type.def("_set", &PythonPipeline::set)
      .def("_bind", &PythonPipeline::bind)
      .def("_unbind", &PythonPipeline::unbind)
      .def("_bound_copies", &PythonPipeline::bound_copies)
      .def("_get", [](const PythonPipeline& self,
                      const std::string& name) { return numpy_array_of(self.turn()->get(name)); })
      .def("_load_table",
           [](PythonPipeline& self, const std::string& name, const std::filesystem::path& path) {
             self.turn()->load_table(name, path);
             issue_warnings();
           })
      .def("_state", &PythonPipeline::state)
      .def("_restore", &PythonPipeline::restore)
      .def("_reset",
           [](PythonPipeline& self, const nb::int_& stream) {
             self.turn()->reset(static_cast<Stream>(PyLong_AsVoidPtr(stream.ptr())));
           })
      .def("_update", [](PythonPipeline& self, const nb::int_& stream) {
        self.turn()->update(static_cast<Stream>(PyLong_AsVoidPtr(stream.ptr())));
      });
}

void declare_inspecting(nb::class_<PythonPipeline>& type) {
  type.def("_inputs", [](const PythonPipeline& self) { return list_of(self.turn()->inputs()); })
      .def("_uniforms", [](const PythonPipeline& self) { return list_of(self.turn()->uniforms()); })
      .def("_tables", [](const PythonPipeline& self) { return list_of(self.turn()->tables()); })
      .def("_outputs", [](const PythonPipeline& self) { return self.turn()->output_names(); })
      .def("_files", [](const PythonPipeline& self) { return self.turn()->files(); })
      .def("_check",
           [](const PythonPipeline& self, const Shapes& shapes) {
             const auto pipeline = self.turn();
             without_gil([&] { pipeline->check(dims_of(shapes)); });
             issue_warnings();
           })
      .def("_check_replaces",
           [](const PythonPipeline& self, const PythonPipeline& running, const Shapes& shapes) {
             // Holding two turns at once could deadlock.
             const Pipeline old = *running.turn();
             const auto pipeline = self.turn();
             without_gil([&] { pipeline->check_replaces(old, dims_of(shapes)); });
             issue_warnings();
           })
      .def("_device",
           [](const PythonPipeline& self) {
             const auto pipeline = self.turn();
             return unlocked([&] { return pipeline->device(); });
           })
      .def("_plan", [](const PythonPipeline& self, std::string format,
                       std::vector<std::string> archs, const Shapes& shapes) {
        const PlanQuery query{std::move(format), std::move(archs), dims_of(shapes)};
        const auto pipeline = self.turn();
        return unlocked([&] { return pipeline->plan(query); });
      });
}

// As the type's own slot, a call gets its keywords without their being unpacked and packed again.
PyObject* call_slot(PyObject* self, PyObject* positional, PyObject* keywords) noexcept {
  if (PyTuple_GET_SIZE(positional) != 0 || !nb::inst_ready(self)) {
    PyErr_SetString(PyExc_TypeError, "a loaded pipeline takes its inputs by name: p(x=array)");
    return nullptr;
  }
  try {
    const auto given = keywords != nullptr ? nb::borrow<nb::dict>(keywords) : nb::dict();
    return nb::inst_ptr<PythonPipeline>(self)->call(given).release().ptr();
  } catch (const std::exception&) {
    set_python_error(std::current_exception());
    return nullptr;
  }
}

}  // namespace
}  // namespace perch::python

NB_MODULE(_core, module) {
  using namespace perch::python;
  nanobind::set_leak_warnings(false);  // the library never prints
  translate_errors();
  watch_process();
  module.attr("version") = PERCH_VERSION;
  module.attr("numpy_names") = numpy_names();
  module.def("set_site_packages", [](const nanobind::bytes& folders) {
    perch::installation::set_site_packages(folders.c_str());
  });
  module.def("parse_bytes",
             [](const std::string& text) { return perch::parse_bytes("memory", text); });
  declare_options(module);
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_slot)}, {}};
  nanobind::class_<PythonPipeline> type(module, "Pipeline", nanobind::type_slots(slots));
  declare_loading(type);
  declare_running(type);
  declare_inspecting(type);
  declare_files(module);
}
