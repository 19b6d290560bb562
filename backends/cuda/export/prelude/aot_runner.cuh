namespace perch_aot::v2 {

// What every generated pipeline has in common. One thread uses an object at a time, on one device.
// Wrong arguments throw std::invalid_argument, and a failure of CUDA std::runtime_error.
class Runner : public DeviceWork {
 public:
  // Gives a uniform or table new values, as many as it had, for the runs that follow.
  template <class Number>
  void set(const std::string& name, const std::vector<Number>& values) {
    const Parameter& parameter = parameter_named(name);
    std::string bytes(buffers_[parameter.buffer].host.size(), '\0');
    const std::size_t count = bytes.size() / parameter.element.bytes;
    if (values.size() != count) refuse(name, "takes " + std::to_string(count) + " values");
    for (std::size_t at = 0; at < count; ++at) {
      const long double value = values[at];
      if (value < parameter.lowest || value > parameter.highest) refuse(name, "is out of range");
      if (!store_number(value, parameter.element, &bytes[at * parameter.element.bytes])) {
        refuse(name, "cannot take that value as " + parameter.element.name());
      }
    }
    set_bytes(parameter.buffer, bytes.data());
  }
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  void set(const std::string& name, Number value) {
    set(name, std::vector<Number>{value});
  }

  // The shape that an output needs for these inputs, whose data is not read.
  Shape shape_for(const std::string& output, const std::vector<Array>& inputs) {
    take_inputs(inputs);
    return last_shape(output);
  }
  // The shape of an output in the last run, which tells how much `compress` kept.
  Shape last_shape(const std::string& output) const {
    Shape shape;
    for (const int size : ports_[port_named(output, false)].sizes) shape.push_back(sizes_[size]);
    return shape;
  }

  // Queues the pipeline in `stream`. It waits only for the length of a `compress`. An output may be
  // the very array of an input.
  void run(const std::vector<Array>& inputs, const std::vector<Array>& outputs,
           cudaStream_t stream = nullptr) {
    take_inputs(inputs);
    take_outputs(outputs);
    run_bound(stream);
  }

  // Queues new values for a graph that has captured a run.
  void update(cudaStream_t stream = nullptr) {
    if (has_values_in_arguments_) {
      throw std::invalid_argument(
          "a CUDA graph would keep the values that this pipeline passes as arguments: "
          "export it with --capturable");
    }
    if (!captured_) return;
    precompute();
    queue_values(stream);
  }

  // For a program that calls a body from its own kernels: does the host's work for `inputs`, after
  // which a kernel's `..._arguments()` queues its uploads in `stream` and gives its arguments.
  void prepare(const std::vector<Array>& inputs, cudaStream_t stream = nullptr) {
    take_inputs(inputs);
    precompute();
    if (is_capturing(stream)) throw std::invalid_argument("a CUDA graph cannot capture prepare");
    in_turn(stream, [] {});
  }

 protected:
  struct Port {
    std::string name;
    bool is_input;
    int buffer;  // -1 for an input that no output needs
    Element element;
    std::vector<int> sizes;          // for each axis, its place in `sizes_`
    std::vector<int> may_overwrite;  // the input ports that then need no copy
    Shape shape = {};
    Shape strides = {};
  };
  struct Parameter {
    std::string name;
    int buffer;
    Element element;
    double lowest;
    double highest;
  };

  Runner(int buffers, int sizes, bool has_constants)
      : DeviceWork(buffers, has_constants), sizes_(sizes) {}

  // The generated parts. `compute_sizes` is false if the plan does not hold for the shapes.
  virtual bool compute_sizes() = 0;
  virtual void precompute() = 0;

  void declare_host(int buffer, std::size_t bytes) { buffers_[buffer].host.resize(bytes); }
  void set_bytes(int id, const void* bytes) {
    Buffer& buffer = buffers_[id];
    buffer.host.assign(static_cast<const char*>(bytes),
                       static_cast<const char*>(bytes) + buffer.host.size());
    ++buffer.version;
  }
  void bind_port(int port, const Shape& shape, const Shape& strides) {
    if (ports_[port].shape != shape || ports_[port].strides != strides) sized_ = false;
    ports_[port].shape = shape;
    ports_[port].strides = strides;
  }
  void bind_address(int port, void* data) {
    if (ports_[port].buffer >= 0) buffers_[ports_[port].buffer].address = data;
  }
  void resize() {
    if (sized_ && lengths_.empty()) return;
    lengths_.clear();
    sized_ = false;
    recompute_sizes();
    sized_ = true;
  }
  void run_bound(cudaStream_t stream) {
    precompute();
    queue_run(stream);
  }

  std::int64_t extent(int port, int axis) const { return ports_[port].shape.at(axis); }
  std::int64_t stride(int port, int axis) const { return ports_[port].strides.at(axis); }
  std::int64_t length(int buffer, std::int64_t most) const {
    return lengths_.count(buffer) != 0 ? lengths_.at(buffer) : most;
  }
  void set_length(int buffer, std::int64_t kept) {
    lengths_[buffer] = kept;
    recompute_sizes();
    precompute();
  }

  template <class T>
  T* host(int buffer) {
    return reinterpret_cast<T*>(buffers_[buffer].host.data());
  }

  std::vector<Port> ports_;
  std::vector<Parameter> parameters_;
  std::vector<std::string> built_in_;  // parameters whose values are part of the code
  std::vector<std::int64_t> sizes_;
  std::map<int, std::int64_t> lengths_;
  bool has_values_in_arguments_ = false;  // that can change

 private:
  const Parameter& parameter_named(const std::string& name) const {
    if (std::count(built_in_.begin(), built_in_.end(), name) != 0) {
      refuse(name, "is built into the code, or not used by it");
    }
    for (const Parameter& parameter : parameters_) {
      if (parameter.name == name) return parameter;
    }
    refuse(name, "is not a uniform or table");
  }

  int port_named(const std::string& name, bool is_input) const {
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      if (ports_[port].is_input == is_input && ports_[port].name == name) return port;
    }
    refuse(name, is_input ? "is not an input" : "is not an output");
  }

  // The array for each port that needs one, checked against it.
  std::map<int, const Array*> match(const std::vector<Array>& arrays, bool are_inputs) const {
    std::map<int, const Array*> matched;
    for (const Array& array : arrays) {
      const int port = port_named(array.name, are_inputs);
      const Element element = ports_[port].element;
      if (ports_[port].buffer < 0) continue;
      if (!(array.element == element)) refuse(array.name, "must be " + element.name());
      if (array.shape.size() != ports_[port].sizes.size()) {
        refuse(array.name, "must have " + std::to_string(ports_[port].sizes.size()) + " axes");
      }
      for (const std::int64_t extent : array.shape) {
        if (extent < 0) refuse(array.name, "has a negative extent");
      }
      matched[port] = &array;
    }
    for (std::size_t at = 0; at < ports_.size(); ++at) {
      const Port& port = ports_[at];
      if (port.is_input == are_inputs && port.buffer >= 0 && matched.count(at) == 0) {
        refuse(port.name, "is missing");
      }
    }
    return matched;
  }

  void take_inputs(const std::vector<Array>& inputs) {
    overwritten_.clear();
    for (const auto& [port, array] : match(inputs, true)) {
      bind_port(port, array->shape, {});
      bind_address(port, array->data);
    }
    resize();
  }

  void take_outputs(const std::vector<Array>& outputs) {
    for (const auto& [port, array] : match(outputs, false)) {
      if (array->shape != last_shape(array->name)) refuse(array->name, "has the wrong shape");
      ports_[port].shape = array->shape;
      bind_address(port, array->data);
      for (int earlier = 0; earlier < port; ++earlier) check_overlap(ports_[port], earlier);
    }
  }

  void check_overlap(const Port& output, int other) {
    const auto span = [&](const Port& port) {
      const auto begin = reinterpret_cast<std::uintptr_t>(buffers_[port.buffer].address);
      return std::pair(begin, begin + count_of(port.shape) * port.element.bytes);
    };
    if (ports_[other].buffer < 0) return;
    const auto a = span(output);
    const auto b = span(ports_[other]);
    if (std::max(a.first, b.first) >= std::min(a.second, b.second)) return;
    if (a != b || !ports_[other].is_input) {
      refuse(output.name, "overlaps \"" + ports_[other].name + '"');
    }
    const auto& allowed = output.may_overwrite;
    if (std::count(allowed.begin(), allowed.end(), other) != 0) return;
    const int buffer = ports_[other].buffer;
    overwritten_[buffer] = {buffers_[buffer].address, b.second - b.first};
  }

  void recompute_sizes() {
    ++sizes_version_;
    if (compute_sizes()) return;
    throw std::invalid_argument(
        "the shape of an input, or the length of a compress, does not fit this pipeline");
  }

  bool sized_ = false;
};

}  // namespace perch_aot::v2
