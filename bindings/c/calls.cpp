#include "bindings/c/calls.h"

#include <algorithm>

#include "bindings/c/settings.h"
#include "core/base/text.h"

namespace perch::c {
namespace {

thread_local std::string last_error;

}  // namespace

perch_status status_of(const Error& error) {
  if (error.kind() == Error::Kind::stopped) return PERCH_STOPPED;
  return error.kind() == Error::Kind::input ? PERCH_ERROR_INPUT : PERCH_ERROR_MACHINE;
}

perch_status report(perch_status status, const char* message) noexcept {
  try {
    last_error = message;
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";  // short enough to need none
  }
  return status;
}

NamedView view_of(const perch_array* array) {
  const std::string_view name = given(given(array, "an array")->name, "an array's name");
  if (array->type < 0 || array->type > PERCH_BF16)
    fail(fmt::format("{} has no valid type", quote(name)));
  if (array->rank < 0 || array->rank > PERCH_MAX_RANK) {
    fail(fmt::format("{} cannot have {} axes", quote(name), array->rank));
  }
  require_unused(array->reserved, "a perch_array");
  const auto rank = static_cast<std::size_t>(array->rank);
  return {name,
          {.data = array->data,
           .type = static_cast<Type>(array->type),
           .shape = Dims(std::span(array->shape, rank)),
           .strides = Dims(std::span(array->strides, array->strides != nullptr ? rank : 0)),
           .memory = array->on_device != 0 ? Memory::device : Memory::host,
           .writable = true}};
}

NamedViews views_of(const perch_array* arrays, std::size_t count, std::vector<NamedView>& views) {
  views.clear();
  for (std::size_t at = 0; at < count; ++at) views.push_back(view_of(arrays + at));
  return views;
}

void set_shape(perch_array& array, const Dims& shape) {
  array.rank = static_cast<std::int32_t>(shape.size());
  std::copy(shape.begin(), shape.end(), array.shape);
}

perch_array array_of(const char* name, const Array& values) {
  perch_array array{
      .name = name, .data = values.view().data, .type = static_cast<std::int32_t>(values.type())};
  set_shape(array, values.shape());
  return array;
}

PlanQuery query_of(const char* arch, const perch_array* inputs, std::size_t count) {
  PlanQuery query;
  if (arch != nullptr) query.archs.emplace_back(arch);
  std::vector<NamedView> views;
  for (const auto& [name, array] : views_of(inputs, count, views)) {
    query.shapes.emplace(name, array.shape);
  }
  return query;
}

OwnedArray::OwnedArray(Array held, std::string label)
    : perch_array(array_of(nullptr, held)), values(std::move(held)), own_name(std::move(label)) {
  if (!own_name.empty()) name = own_name.c_str();
}

}  // namespace perch::c

const char* perch_error() { return perch::c::last_error.c_str(); }
