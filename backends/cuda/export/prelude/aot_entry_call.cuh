// One run, as the library hands it to a pipeline that it built with nvcc.
struct PerchEntryCall {
  struct Port {
    void* data;
    const std::int64_t* shape;
    std::size_t rank;
    const std::int64_t* strides;
    std::size_t stride_count;
  };

  const Port* ports;              // null for no run, but new values for a captured one
  const void* const* new_values;  // for each buffer: its bytes if it is a parameter that changed
  std::int64_t* lengths;          // for each buffer: set if a compress step fills it
  CUstream_st* stream;

  void* owner;
  void* (*allocate)(void* owner, std::size_t bytes);  // null if there is no memory
  void (*release)(void* owner, void* memory);

  bool callers_fault;
  char failure[512];  // empty if all went well
};
