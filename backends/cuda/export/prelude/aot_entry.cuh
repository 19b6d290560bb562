namespace {

class Hosted final : public generated::Pipeline {
 public:
  void run(PerchEntryCall& call) {
    call_ = call;
    for (const Parameter& parameter : parameters_) {
      if (const void* bytes = call.new_values[parameter.buffer]) set_bytes(parameter.buffer, bytes);
    }
    if (call.ports == nullptr) return update(call.stream);
    for (std::size_t at = 0; at < ports_.size(); ++at) {
      const PerchEntryCall::Port& port = call.ports[at];
      bind_port(at, {port.shape, port.shape + port.rank},
                {port.strides, port.strides + port.stride_count});
      bind_address(at, port.data);
    }
    resize();
    run_bound(call.stream);
    for (const auto& [buffer, kept] : lengths_) call.lengths[buffer] = kept;
  }

 private:
  std::shared_ptr<void> allocate(std::size_t bytes) override {
    void* memory = call_.allocate(call_.owner, bytes);
    if (memory == nullptr) throw std::bad_alloc();
    return {memory,
            [owner = call_.owner, release = call_.release](void* at) { release(owner, at); }};
  }

  PerchEntryCall call_{};
};

}  // namespace

#pragma GCC visibility push(default)

extern "C" void perch_entry_run(void** pipeline, PerchEntryCall* call) {
  try {
    if (*pipeline == nullptr) *pipeline = new Hosted;
    static_cast<Hosted*>(*pipeline)->run(*call);
  } catch (const std::exception& error) {
    call->callers_fault = dynamic_cast<const std::invalid_argument*>(&error) != nullptr;
    std::strncpy(call->failure, error.what(), sizeof call->failure - 1);
  }
}

extern "C" void perch_entry_destroy(void* pipeline) { delete static_cast<Hosted*>(pipeline); }

#pragma GCC visibility pop
