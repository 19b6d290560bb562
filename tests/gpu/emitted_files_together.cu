// A program around four emitted files. tests/cli/test_launchers.py writes those, builds it and
// checks what it prints.
#include <cstdio>

#include "kept.cu"
#include "reversed.cu"
#include "roomy.cu"
#include "staged.cu"

using perch_aot::require;

constexpr int rows = 3;
constexpr int columns = 100'003;

__managed__ int x[rows * columns];

struct Results {
  int y[rows * columns];
  long long counts[4];
  long long sums[rows];
};
__managed__ Results results[2];

void print(const char* label, const Results& of) {
  require(cudaDeviceSynchronize());
  std::printf("%s: %d", label, of.y[rows * columns - 1]);
  for (const long long count : of.counts) std::printf(" %lld", count);
  for (const long long sum : of.sums) std::printf(" %lld", sum);
  std::puts("");
}

template <class Pipeline>
void run(Pipeline& pipeline, Results& into, cudaStream_t stream) {
  pipeline.run(
      {{"x", x, {rows, columns}}},
      {{"y", into.y, {rows, columns}}, {"counts", into.counts, {4}}, {"sums", into.sums, {rows}}},
      stream);
}

template <class Queue>
cudaGraphExec_t capture(cudaStream_t stream, Queue queue) {
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  try {
    queue();
  } catch (const std::invalid_argument& error) {
    std::puts(error.what());
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  require(cudaStreamEndCapture(stream, &graph));
  require(cudaGraphInstantiate(&runnable, graph));
  return runnable;
}

// It has no shared memory, though the pipeline's own kernel stages the table.
__global__ void one_element(const __grid_constant__ staged_pipeline::k0_Args args, int* y) {
  *y = k0_body(args, k0_position(args, 0), {{7}}).y_s1[0];
}

int main() {
  for (int at = 0; at < rows * columns; ++at) x[at] = at % 251;
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) require(cudaStreamCreate(&stream));

  staged_pipeline::Pipeline first;
  first.prepare({{"x", x, {rows, columns}}});
  one_element<<<1, 1>>>(first.k0_arguments(), results[0].y);
  require(cudaDeviceSynchronize());
  std::printf("own kernel: %d\n", results[0].y[0]);
  run(first, results[0], nullptr);
  print("run", results[0]);

  // They share a constant block, and the second has not run before.
  staged_pipeline::Pipeline second;
  second.set("gain", 2);
  const cudaGraphExec_t graphs[] = {
      capture(streams[0], [&] { run(first, results[0], streams[0]); }),
      capture(streams[1], [&] { run(second, results[1], streams[1]); })};
  first.set("gain", 3);
  first.update(streams[0]);
  for (int at = 0; at < 100; ++at) require(cudaGraphLaunch(graphs[at % 2], streams[at % 2]));
  print("updated graph", results[0]);
  print("other graph", results[1]);

  roomy_pipeline::Pipeline roomy;
  run(roomy, results[0], nullptr);
  print("less shared memory", results[0]);

  kept_pipeline::Pipeline kept;
  capture(streams[0], [&] { kept.run({{"x", x, {4}}}, {{"y", results[0].y, {4}}}, streams[0]); });
  capture(streams[0], [&] { roomy.update(streams[0]); });

  reversed_pipeline::Pipeline reversed;
  const auto reverse_first = [&](int count) {
    reversed.run({{"x", x, {count}}}, {{"y", x, {count}}}, streams[0]);
  };
  reverse_first(3);
  require(cudaStreamSynchronize(streams[0]));
  require(cudaGraphLaunch(capture(streams[0], [&] { reverse_first(rows * columns); }), streams[0]));
  require(cudaDeviceSynchronize());
  const int* const end = x + rows * columns;
  std::printf("in place: %d %d %d %d\n", end[-4], end[-3], end[-2], end[-1]);
}
