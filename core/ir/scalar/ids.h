#pragma once
#include <concepts>
#include <cstdint>

// Positions in the IR's lists. Each indexes its list as a number does, but no number and no other
// kind of id converts to it.
namespace perch {

enum ExprId : std::int32_t { no_expr = -1 };        // in an ExprPool
enum Register : std::int32_t { no_register = -1 };  // the instruction that computes a value
enum SizeId : std::int32_t { no_size = -1 };        // a register of Plan::sizes
enum BufferId : std::int32_t { no_buffer = -1 };    // in Plan::buffers

template <class T>
concept Id = std::same_as<T, ExprId> || std::same_as<T, Register> || std::same_as<T, SizeId> ||
    std::same_as<T, BufferId>;

template <Id T>
constexpr T& operator++(T& id) {
  return id = T{id + 1};
}

template <Id T>
constexpr T& operator--(T& id) {
  return id = T{id - 1};
}

// The id that the next item of `list` will get.
template <Id T, class List>
constexpr T next_id(const List& list) {
  return static_cast<T>(list.size());
}

// For fmt.
constexpr std::int32_t format_as(ExprId id) { return id; }
constexpr std::int32_t format_as(Register id) { return id; }
constexpr std::int32_t format_as(SizeId id) { return id; }
constexpr std::int32_t format_as(BufferId id) { return id; }

}  // namespace perch
