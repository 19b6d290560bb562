#include "bindings/python/src/library.h"

#include <unordered_map>

namespace perch::python {
namespace {

const dlpack::Exchange* exchange_of(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return nullptr;
  const auto* exchange = static_cast<const dlpack::Exchange*>(
      PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  while (exchange != nullptr && exchange->version.major != 1) exchange = exchange->older;
  return exchange != nullptr && exchange->borrow_tensor != nullptr ? exchange : nullptr;
}

const Library& library_of_type(nb::handle type) {
  // Never destroyed: that would come after the interpreter has gone.
  static auto& known = *new std::unordered_map<PyObject*, Library>();
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;

  Library library{.python = call_python(helper("library_for"), type)};
  library.is_array = !library.python.is_none();
  if (library.is_array) {
    library.empty = library.python.attr("empty");
    library.mark_written = library.python.attr("mark_written");
    library.is_negated = nb::hasattr(type, "is_neg") ? attribute(type, "is_neg") : nb::object();
    library.is_numpy = library.python.is(helper("NUMPY"));
    library.has_streams = !library.python.attr("stream").is_none();
    library.tracks_gradients = nb::hasattr(type, "requires_grad");
    library.exchange = exchange_of(type);
  }
  return known.emplace(type.inc_ref().ptr(), std::move(library)).first->second;
}

}  // namespace

nb::object helper(const char* name) { return imported("perch._libraries", name); }

const Library& library_of(nb::handle value) { return library_of_type(value.type()); }

const Library& numpy_library() {
  static const Library* library = nullptr;  // a guarded initialiser could deadlock with the GIL
  if (library == nullptr) library = &library_of_type(imported("numpy", "ndarray"));
  return *library;
}

Stream Library::current_stream(nb::handle array, int device) const {
  if (!has_streams) return nullptr;
  void* stream = nullptr;
  if (exchange == nullptr) {
    stream = PyLong_AsVoidPtr(call_python(attribute(python, "stream"), array).ptr());
  } else if (exchange->current_stream(kDLCUDA, device, &stream) != 0) {
    nb::raise_python_error();
  }
  return static_cast<Stream>(stream);
}

}  // namespace perch::python
