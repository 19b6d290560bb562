#include "bindings/python/src/arrays.h"

#include <nanobind/ndarray.h>

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/base/types/type_table.h"
#include "core/base/types/types.h"
#include "perch/dlpack.hpp"

namespace perch::python {
namespace {

std::optional<Type> type_of_format(std::string_view format, std::size_t bytes) {
  if (format.starts_with('=') || format.starts_with('<')) format.remove_prefix(1);
  if (format.size() != 1 || bytes > 8) return std::nullopt;
  const auto among = [&](std::string_view codes) { return codes.find(format[0]) != codes.npos; };
  for (const TypeInfo& info : type_table) {
    const Type type = info.type;
    if (size_of(type) != bytes) continue;
    if (among(type == Type::boolean     ? "?"
              : is_float(type)          ? "efd"
              : is_signed_integer(type) ? "bhilq"
                                        : "BHILQ")) {
      return type;
    }
  }
  return std::nullopt;
}

// Nothing if Perch cannot address the elements as they lie. The buffer protocol is the quickest way
// into NumPy, and the array itself keeps the memory.
std::optional<View> numpy_view(nb::handle array) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    const nb::object bits = call_python(helper("bits_of_bfloat16"), array);
    std::optional<View> view = bits.is_none() ? std::nullopt : numpy_view(bits);
    if (view) view->type = Type::bf16;
    return view;
  }
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&buffer, PyBuffer_Release);
  const std::optional<Type> type = type_of_format(buffer.format, buffer.itemsize);
  if (!type || reinterpret_cast<std::uintptr_t>(buffer.buf) % buffer.itemsize != 0) return {};
  View view{.data = buffer.buf, .type = *type, .writable = buffer.readonly == 0};
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    if (buffer.strides[axis] % buffer.itemsize != 0) return std::nullopt;
    view.shape.push_back(buffer.shape[axis]);
    view.strides.push_back(buffer.strides[axis] / buffer.itemsize);
  }
  return view;
}

// Whether the array, which is on a GPU, is already in order in the call's stream.
bool join(CallStream& call, const Borrowed& borrowed, int device) {
  const Library& library = *borrowed.library;
  if (call.owner == nullptr) {
    call.stream = library.current_stream(borrowed.array, device);
    call.owner = &library;
  }
  const bool in_order = library.has_streams && library.python.is(call.owner->python);
  call.must_wait = call.must_wait || !in_order;
  return in_order;
}

void borrow_by_capsule(Borrowed& borrowed, CallStream& call) {
  const nb::object device = call_python(attribute(borrowed.array, "__dlpack_device__"));
  const int kind = nb::cast<int>(nb::int_(device[0]));
  nb::object stream = nb::none();
  if (kind == kDLCUDA || kind == kDLCUDAManaged) {
    join(call, borrowed, nb::cast<int>(device[1]));
    // DLPack calls the default stream 1.
    stream = nb::int_(std::max<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(call.stream), 1));
  }
  // An unconsumed capsule frees its tensor when it is dropped.
  borrowed.keeper = call_python(helper("capsule_of"), borrowed.array, stream);
  PyObject* capsule = borrowed.keeper.ptr();
  const bool writable = !borrowed.library->empty.is_none();
  if (PyCapsule_IsValid(capsule, "dltensor") != 0) {
    const auto* tensor = static_cast<DLTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
    borrowed.view = dlpack_view(*tensor, writable);
    return;
  }
  const auto* managed =
      static_cast<dlpack::VersionedTensor*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (managed == nullptr) nb::raise_python_error();
  if (managed->version.major != 1)
    fail(fmt::format("DLPack {} is too new", managed->version.major));
  borrowed.view =
      dlpack_view(managed->tensor, (managed->flags & dlpack::VersionedTensor::read_only) == 0);
}

// DLPack describes a tensor's memory, and says nothing of what PyTorch keeps beside it.
void resolve_flags(Borrowed& borrowed) {
  const Library& library = *borrowed.library;
  if (library.tracks_gradients) {
    static PyObject* const requires_grad = PyUnicode_InternFromString("requires_grad");
    if (attribute(borrowed.array, requires_grad).is(Py_True)) {
      fail("the tensor requires a gradient, which Perch does not compute", "pass its detach().");
    }
  }
  if (library.is_negated.is_valid() &&
      call_python(library.is_negated, borrowed.array).is(Py_True)) {
    borrowed.negated = borrowed.array;
    borrowed.array = call_python(attribute(borrowed.negated, "resolve_neg"));
  }
}

void borrow_by_dlpack(Borrowed& borrowed, CallStream& call) {
  const Library& library = *borrowed.library;
  if (library.exchange != nullptr) {
    DLTensor tensor{};
    if (library.exchange->borrow_tensor(borrowed.array.ptr(), &tensor) != 0) {
      nb::raise_python_error();
    }
    borrowed.view = dlpack_view(tensor);
    if (borrowed.view.memory == Memory::host || join(call, borrowed, tensor.device.device_id)) {
      return;
    }
  }
  borrow_by_capsule(borrowed, call);
  // CuPy divides a negative stride in bytes as if it had no sign.
  View& view = borrowed.view;
  const std::size_t bytes = size_of(view.type);
  for (std::size_t axis = 0; axis < view.strides.size(); ++axis) {
    const auto in_bytes = static_cast<std::int64_t>(view.strides[axis] * bytes);
    view.strides[axis] = in_bytes / static_cast<std::int64_t>(bytes);
  }
}

void borrow_output(Borrowed& borrowed, CallStream& call) {
  if (!borrowed.library->is_array) fail("an output must be an array");
  if (!borrowed.library->is_numpy) return borrow_by_dlpack(borrowed, call);
  const std::optional<View> view = numpy_view(borrowed.array);
  if (!view) fail("an output must hold aligned numbers in this machine's byte order");
  borrowed.view = *view;
}

template <class Action>
Borrowed borrow_named(std::string_view name, nb::handle value, Action action) {
  try {
    Borrowed borrowed{.array = nb::borrow(value), .library = &library_of(value)};
    action(borrowed);
    return borrowed;
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", quote(name), error.message()), error.help());
  }
}

}  // namespace

Borrowed borrow_to_read(std::string_view name, nb::handle value, CallStream& call,
                        std::optional<Type> type) {
  return borrow_named(name, value, [&](Borrowed& borrowed) {
    const Library& library = *borrowed.library;
    if (library.is_array && !library.is_numpy) {
      resolve_flags(borrowed);
      return borrow_by_dlpack(borrowed, call);
    }
    std::optional<View> view = library.is_numpy ? numpy_view(value) : std::nullopt;
    if (!view) {
      const nb::object code = type ? nb::object(nb::int_(static_cast<int>(*type))) : nb::none();
      borrowed.array = call_python(helper("plain_array"), value, code);
      if (nb::isinstance<nb::str>(borrowed.array)) fail(nb::str(borrowed.array).c_str());
      borrowed.library = &numpy_library();
      view = numpy_view(borrowed.array);
    }
    borrowed.view = view.value();
  });
}

Borrowed borrow_to_write(std::string_view name, nb::handle value, CallStream& call) {
  return borrow_named(name, value, [&](Borrowed& borrowed) {
    resolve_flags(borrowed);
    borrow_output(borrowed, call);
  });
}

Borrowed borrow_new(std::string_view name, nb::handle value, CallStream& call) {
  return borrow_named(name, value, [&](Borrowed& borrowed) { borrow_output(borrowed, call); });
}

nb::tuple tuple_of(const Dims& dims) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(static_cast<Py_ssize_t>(dims.size())));
  if (!tuple.is_valid()) nb::raise_python_error();
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    PyTuple_SetItem(tuple.ptr(), axis, nb::int_(dims[axis]).release().ptr());
  }
  return tuple;
}

nb::object exported(const Array& array, int device) {
  using Code = nb::dlpack::dtype_code;
  const Type type = array.type();
  const Code code = type == Type::boolean     ? Code::Bool
                    : type == Type::bf16      ? Code::Bfloat
                    : is_float(type)          ? Code::Float
                    : is_signed_integer(type) ? Code::Int
                                              : Code::UInt;
  const nb::dlpack::dtype dtype{static_cast<std::uint8_t>(code),
                                static_cast<std::uint8_t>(size_of(type) * 8), 1};
  std::size_t shape[max_rank];
  std::copy(array.shape().begin(), array.shape().end(), shape);
  const nb::capsule owner(new Array(array),
                          [](void* held) noexcept { delete static_cast<Array*>(held); });
  const bool on_host = array.view().memory == Memory::host;
  return nb::ndarray<nb::array_api>(
             array.view().data, array.shape().size(), shape, owner, nullptr, dtype,
             on_host ? nb::device::cpu::value : nb::device::cuda::value, on_host ? 0 : device)
      .cast();
}

nb::object numpy_array_of(const Array& array) {
  if (array.type() == Type::bf16) {
    View bits = array.view();
    bits.type = Type::u16;
    return call_python(helper("bfloat16_of_bits"), numpy_array_of(Array::copy_of(bits)));
  }
  return call_python(attribute(numpy_library().python, "adopt"), exported(array, 0));
}

}  // namespace perch::python
