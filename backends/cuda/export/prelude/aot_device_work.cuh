namespace perch_aot::v2 {

// Runs that share device memory queue behind each other, whatever their streams.
struct Turns {
  std::mutex mutex;
  cudaEvent_t last = nullptr;
  unsigned long long last_stream = 0;
  std::map<const void*, std::string> constants;  // what each constant block holds
  bool in_graphs = false;  // if so, a replay may take a turn, and fill those, at any time
};

// A constant block belongs to the program, so all objects of a class share these in each context.
template <class Pipeline>
Turns& turns_of(unsigned long long context) {
  static std::mutex mutex;
  static auto& turns = *new std::map<unsigned long long, Turns>;  // outlives static pipelines
  const std::lock_guard<std::mutex> lock(mutex);
  return turns[context];
}

// The runtime has no call for this, and the program need not link the driver.
inline unsigned long long current_context() {
  require(cudaFree(nullptr));  // makes one current
  void* get_id = nullptr;
  require(cudaGetDriverEntryPointByVersion("cuCtxGetId", &get_id, 12000, cudaEnableDefault));
  unsigned long long id = 0;
  if (get_id == nullptr || reinterpret_cast<int (*)(void*, decltype(&id))>(get_id)(nullptr, &id)) {
    throw std::runtime_error("there is no CUDA context");
  }
  return id;
}

inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus capture{};
  require(cudaStreamIsCapturing(stream, &capture));
  return capture != cudaStreamCaptureStatusNone;
}

// Lets this thread allocate and wait without spoiling a capture.
class RelaxedCapture {
 public:
  RelaxedCapture() { require(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// The device's side of a pipeline: its memory, its uploads and launches, and their order.
class DeviceWork {
 public:
  DeviceWork(const DeviceWork&) = delete;
  DeviceWork& operator=(const DeviceWork&) = delete;
  virtual ~DeviceWork() {
    if (turns_ != nullptr && turns_->last != nullptr) cudaEventSynchronize(turns_->last);
    if (own_turns_.last != nullptr) cudaEventDestroy(own_turns_.last);
  }

 protected:
  struct Buffer {
    std::vector<char> host;
    std::uint64_t version = 1;
    std::uint64_t uploaded = 0;
    void* address = nullptr;
    std::shared_ptr<void> memory;
    std::size_t capacity = 0;
  };

  // An input that an output is written over while the steps still need it.
  struct Overwritten {
    const void* address;
    std::size_t bytes;
  };

  DeviceWork(int buffers, bool has_constants) : buffers_(buffers), has_constants_(has_constants) {}

  // The generated parts.
  virtual void queue_steps() = 0;
  virtual Turns& shared_turns(unsigned long long context) = 0;

  // A graph gets the launches alone: allocations, uploads and setup steps are done at once.
  void queue_run(cudaStream_t stream) {
    if (!is_capturing(stream)) return in_turn(stream, [&] { queue(true); });
    if (!waiting_node_.empty()) {
      refuse(waiting_node_, "waits for its length, so no CUDA graph can capture it");
    }
    const RelaxedCapture relaxed;
    captured_ = true;
    queue_values(stream);
    const std::lock_guard<std::mutex> lock(turns_->mutex);
    stream_ = stream;
    if (has_constants_) require(cudaStreamWaitEvent(stream, turns_->last, cudaEventWaitExternal));
    queue(true);
    if (has_constants_) {
      require(cudaEventRecordWithFlags(turns_->last, stream, cudaEventRecordExternal));
    }
  }

  // All of a run but the launches that a graph holds.
  void queue_values(cudaStream_t stream) {
    if (!is_capturing(stream)) return in_turn(stream, [&] { queue(false); });
    const RelaxedCapture relaxed;
    cudaStream_t aside = nullptr;
    require(cudaStreamCreateWithFlags(&aside, cudaStreamNonBlocking));
    const std::shared_ptr<void> owner(nullptr, [&](void*) { cudaStreamDestroy(aside); });
    in_turn(aside, [&] { queue(false); });
    require(cudaStreamSynchronize(aside));
  }

  template <class Work>
  void in_turn(cudaStream_t stream, Work work) {
    stream_ = stream;
    if (turns_ == nullptr) turns_ = has_constants_ ? &shared_turns(current_context()) : &own_turns_;
    const std::lock_guard<std::mutex> lock(turns_->mutex);
    // A handle does not tell streams apart: each thread's default one has the same.
    unsigned long long id = 0;
    require(cudaStreamGetId(stream, &id));
    if (turns_->last != nullptr && (id != turns_->last_stream || turns_->in_graphs)) {
      require(cudaStreamWaitEvent(stream, turns_->last));
    }
    turns_->last_stream = id;
    try {
      work();
    } catch (...) {
      end_turn();
      throw;
    }
    require(end_turn());
  }

  // Does `work`, which fills `writes`, unless nothing that it reads has changed since it last did.
  template <class Work>
  bool when_stale(int job, std::initializer_list<int> reads, bool reads_sizes,
                  std::initializer_list<int> writes, Work work) {
    const perch::Stamp now(reads_sizes ? sizes_version_ : 0, reads,
                           [&](int read) { return buffers_[read].version; });
    if (!stamps_[job].remake_if_stale(now, work)) return false;
    for (const int written : writes) ++buffers_[written].version;
    return true;
  }
  // The same for a step on the device that reads no input.
  template <class Work>
  void set_up(int job, std::initializer_list<int> reads, std::initializer_list<int> writes,
              Work work) {
    const bool launches = std::exchange(launches_, true);
    after_setup_ = when_stale(job, reads, true, writes, work);
    launches_ = launches;
  }

  // A buffer in device memory. One of the host is uploaded first if it has changed.
  template <class T>
  T* device(int id) {
    return static_cast<T*>(upload(buffers_[id]));
  }
  // A search reads the first entry of an empty result of compress, and then ignores it.
  void reserve(int id, std::size_t bytes) { grow(buffers_[id], std::max<std::size_t>(bytes, 1)); }
  virtual std::shared_ptr<void> allocate(std::size_t bytes) {
    void* memory = nullptr;
    require(cudaMalloc(&memory, bytes));
    return {memory, cudaFree};
  }

  // A kernel's working memory. It starts as zeros, and each launch leaves it ready for the next.
  unsigned char* scratch(int kernel, std::size_t bytes) {
    Buffer& buffer = scratch_[kernel];
    if (grow(buffer, bytes)) require(cudaMemsetAsync(buffer.address, 0, buffer.capacity, stream_));
    return static_cast<unsigned char*>(buffer.address);
  }

  // Room for what an algorithm leaves for the host.
  template <class T>
  T* interim(std::int64_t count) {
    grow(interim_, count * sizeof(T));
    return static_cast<T*>(interim_.address);
  }
  std::int64_t fetch(const std::int64_t* number) const {
    std::int64_t value = 0;
    require(cudaMemcpyAsync(&value, number, sizeof value, cudaMemcpyDeviceToHost, stream_));
    require(cudaStreamSynchronize(stream_));
    return value;
  }
  // CUB's algorithms are called twice: for the size of their workspace, and then with it.
  template <class Algorithm>
  void with_workspace(Algorithm algorithm) {
    std::size_t bytes = 0;
    require(algorithm(nullptr, bytes));
    grow(workspace_, std::max<std::size_t>(bytes, 1));
    bytes = workspace_.capacity;
    if (launches_) require(algorithm(workspace_.address, bytes));
  }

  // Another object may have filled the block by the time a graph is replayed, so a graph fills it
  // anew from this object's own copy.
  template <class Block>
  void send_constants(const Block& block, const Block& values) {
    const void* const symbol = &block;
    const std::string_view bytes(reinterpret_cast<const char*>(&values), sizeof values);
    if (captured_) {
      turns_->in_graphs = true;
      Buffer& copy = own_constants_[symbol];
      if (std::string_view(copy.host.data(), copy.host.size()) != bytes) ++copy.version;
      copy.host.assign(bytes.begin(), bytes.end());
      require(cudaMemcpyToSymbolAsync(symbol, upload(copy), sizeof values, 0,
                                      cudaMemcpyDeviceToDevice, stream_));
    } else if (turns_->in_graphs || turns_->constants[symbol] != bytes) {
      require(cudaMemcpyToSymbolAsync(symbol, &values, sizeof values, 0, cudaMemcpyHostToDevice,
                                      stream_));
      turns_->constants[symbol] = bytes;
    }
  }

  struct Grid {
    std::int64_t blocks;
    unsigned threads;
    int shared_bytes;
    bool starts_early;  // while the setup step before it still runs
  };
  template <class Entry>
  void launch(Entry* entry, const Grid& grid, void* args) {
    const void* const kernel = reinterpret_cast<const void*>(entry);
    const int capability = load(kernel, grid.shared_bytes);
    if (!launches_ || grid.blocks == 0) return;
    cudaLaunchAttribute overlap{};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config{};
    config.gridDim.x = static_cast<unsigned>(grid.blocks);
    config.blockDim.x = grid.threads;
    config.dynamicSmemBytes = grid.shared_bytes;
    config.stream = stream_;
    config.attrs = &overlap;
    // Built for an older GPU, the kernel would not wait for its table.
    config.numAttrs = grid.starts_early && after_setup_ && capability >= 90 ? 1 : 0;
    require(cudaLaunchKernelExC(&config, kernel, &args));
  }

  std::int64_t multiprocessors() { return attribute(cudaDevAttrMultiProcessorCount); }
  int most_shared_bytes() { return attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin); }

  std::vector<Buffer> buffers_;
  std::map<int, Overwritten> overwritten_;  // by buffer
  std::uint64_t sizes_version_ = 0;
  cudaStream_t stream_ = nullptr;
  std::string waiting_node_;  // a compress, if there is one
  bool captured_ = false;

 private:
  void queue(bool launches) {
    launches_ = launches;
    for (const auto& [id, input] : overwritten_) {
      Buffer& copy = input_copies_[id];
      grow(copy, input.bytes);
      buffers_[id].address = copy.address;
      if (!launches) continue;
      require(cudaMemcpyAsync(copy.address, input.address, input.bytes, cudaMemcpyDeviceToDevice,
                              stream_));
    }
    queue_steps();
  }

  cudaError_t end_turn() {
    if (!has_constants_ && !has_memory_) return cudaSuccess;
    const cudaError_t status =
        turns_->last != nullptr ? cudaSuccess
                                : cudaEventCreateWithFlags(&turns_->last, cudaEventDisableTiming);
    return status != cudaSuccess ? status : cudaEventRecord(turns_->last, stream_);
  }

  bool grow(Buffer& buffer, std::size_t bytes) {
    if (bytes <= buffer.capacity) return false;
    if (buffer.memory && captured_) {
      outgrown_.push_back(buffer.memory);
    } else if (buffer.memory) {
      require(cudaStreamSynchronize(stream_));
    }
    bytes = (bytes + 15) / 16 * 16;
    buffer.memory.reset();
    buffer.capacity = 0;
    buffer.memory = allocate(bytes);
    buffer.capacity = bytes;
    buffer.address = buffer.memory.get();
    has_memory_ = true;
    return true;
  }

  void* upload(Buffer& buffer) {
    if (buffer.host.empty() || buffer.uploaded == buffer.version) return buffer.address;
    grow(buffer, buffer.host.size());
    // A copy from ordinary memory has read it by the time it returns.
    require(cudaMemcpyAsync(buffer.address, buffer.host.data(), buffer.host.size(),
                            cudaMemcpyHostToDevice, stream_));
    buffer.uploaded = buffer.version;
    return buffer.address;
  }

  // Gives a kernel its shared memory, once, and returns the capability that it was built for.
  int load(const void* kernel, int shared_bytes) {
    if (const auto known = kernels_.find(kernel); known != kernels_.end()) return known->second;
    if (shared_bytes > 0) {
      require(
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
    }
    cudaFuncAttributes attributes{};
    require(cudaFuncGetAttributes(&attributes, kernel));
    return kernels_[kernel] = attributes.ptxVersion;
  }

  int attribute(cudaDeviceAttr which) {
    int& value = attributes_[which];
    if (int gpu = 0; value == 0) {
      require(cudaGetDevice(&gpu));
      require(cudaDeviceGetAttribute(&value, which, gpu));
    }
    return value;
  }

  Buffer interim_;
  Buffer workspace_;
  std::map<int, Buffer> scratch_;
  std::map<int, Buffer> input_copies_;
  std::map<const void*, Buffer> own_constants_;
  std::vector<std::shared_ptr<void>> outgrown_;  // which a graph may still use
  std::map<int, perch::Stamp> stamps_;
  std::map<const void*, int> kernels_;
  std::map<cudaDeviceAttr, int> attributes_;
  bool has_constants_;
  bool has_memory_ = false;
  bool launches_ = true;  // false while only values are sent
  bool after_setup_ = false;
  Turns own_turns_;
  Turns* turns_ = nullptr;
};

}  // namespace perch_aot::v2
