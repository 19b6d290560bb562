#include "backends/common/callback_call.h"

#include "core/ir/native/native_op.h"

namespace perch {

CallbackCall::CallbackCall(const Plan& plan, const Algorithm& algorithm, Memory memory)
    : algorithm_(algorithm),
      callback_(memory == Memory::host ? algorithm.native->options.host
                                       : algorithm.native->callback),
      argument_count_(algorithm.native->is_input.size()) {
  for (const Algorithm::Array& array : algorithm.arrays) {
    views_.push_back({.type = plan.buffers[array.buffer].type,
                      .memory = memory,
                      .writable = views_.size() >= argument_count_});
  }
}

void CallbackCall::run(const HostState& host, std::span<void* const> addresses, Stream stream) {
  for (std::size_t at = 0; at < views_.size(); ++at) {
    const Algorithm::Array& array = algorithm_.arrays[at];
    views_[at].data = addresses[array.buffer];
    views_[at].shape = {};
    for (const SizeId extent : array.shape) views_[at].shape.push_back(host.size(extent));
  }
  const std::span<const View> results = std::span(views_).subspan(argument_count_);
  if (std::ranges::all_of(results, [](const View& result) { return result.size() == 0; })) return;
  try {
    callback_(std::span(views_).first(argument_count_), results, stream);
  } catch (...) {
    rethrow_from(*algorithm_.native);
  }
}

}  // namespace perch
