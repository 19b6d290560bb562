// Kernels that `perch audit` finds fault with, each beside the twin that follows its advice.
// The program prints the microseconds of both. measure.py builds and runs it.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define ARRAYS const unsigned* __restrict__ x, float* __restrict__ y, int n
#define ONE_ELEMENT                                    \
  const int i = blockIdx.x * blockDim.x + threadIdx.x; \
  if (i >= n) return
#define MANY_ELEMENTS \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
#define EIGHT(a) a, a + 3, a + 1, a + 7, a + 2, a + 6, a + 5, a + 4
#define THIRTY_TWO EIGHT(1.f), EIGHT(20.f), EIGHT(40.f), EIGHT(60.f)

struct Table {
  float at[64];
};
__constant__ float in_constant[1024];
__constant__ float bytes_in_constant[256];
__device__ float in_global[4096];

template <int entries>
__device__ const float* staged(const float* source) {
  __shared__ float table[entries];
  for (int k = threadIdx.x; k < entries; k += blockDim.x) table[k] = source[k];
  __syncthreads();
  return table;
}

// divergent-constant

__global__ void curve(ARRAYS) {
  ONE_ELEMENT;
  y[i] = in_constant[x[i] & 1023];
}
__global__ void curve_mended(ARRAYS) {
  const float* table = staged<1024>(in_global);
  MANY_ELEMENTS y[i] = table[x[i] & 1023];
}

__global__ void palette(ARRAYS) {
  ONE_ELEMENT;
  y[i] = bytes_in_constant[x[i] & 255] + bytes_in_constant[x[i] >> 24];
}
__global__ void palette_mended(ARRAYS) {
  const float* table = staged<256>(in_global);
  MANY_ELEMENTS y[i] = table[x[i] & 255] + table[x[i] >> 24];
}

__global__ void argument(ARRAYS, Table table) {
  ONE_ELEMENT;
  y[i] = table.at[x[i] & 63];
}
__global__ void argument_mended(ARRAYS) {
  const float* table = staged<64>(in_global);
  MANY_ELEMENTS y[i] = table[x[i] & 63];
}

__global__ void columns(ARRAYS) {
  ONE_ELEMENT;
  y[i] = x[i] * bytes_in_constant[threadIdx.x];
}
__global__ void columns_mended(ARRAYS) {
  ONE_ELEMENT;
  y[i] = x[i] * in_global[threadIdx.x];
}

// uniform-work

__global__ void root(ARRAYS, float param) {
  ONE_ELEMENT;
  y[i] = x[i] * sqrtf(param + 3.14159265f);
}
__global__ void root_mended(ARRAYS, float factor) {
  ONE_ELEMENT;
  y[i] = x[i] * factor;
}

__global__ void discount(ARRAYS, double rate, double years) {
  ONE_ELEMENT;
  y[i] = x[i] * float(pow(1 + rate, -years) * exp(rate));
}
__global__ void discount_mended(ARRAYS, float factor) {
  ONE_ELEMENT;
  y[i] = x[i] * factor;
}

__global__ void bell(ARRAYS, float width) {
  ONE_ELEMENT;
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += x[i + k] * expf(-k * k / width);
  y[i] = sum;
}
__global__ void bell_mended(ARRAYS, Table weights) {
  ONE_ELEMENT;
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += x[i + k] * weights.at[k];
  y[i] = sum;
}

// local-copy

__global__ void literals(ARRAYS) {
  ONE_ELEMENT;
  const float table[32] = {THIRTY_TWO};
  y[i] = table[x[i] & 31];
}
__global__ void literals_mended(ARRAYS) {
  static const float source[32] = {THIRTY_TWO};
  const float* table = staged<32>(source);
  MANY_ELEMENTS y[i] = table[x[i] & 31];
}

__global__ void written(ARRAYS, Table table) {
  ONE_ELEMENT;
  table.at[0] = 0;
  y[i] = x[i] * table.at[blockIdx.x & 63];
}
__global__ void written_mended(ARRAYS, const __grid_constant__ Table table) {
  ONE_ELEMENT;
  y[i] = x[i] * table.at[blockIdx.x & 63];
}

// The assembler keeps the two above in registers. These two are too large for that.

__global__ void many(ARRAYS) {
  ONE_ELEMENT;
  const float table[128] = {THIRTY_TWO, THIRTY_TWO, THIRTY_TWO, THIRTY_TWO};
  y[i] = table[x[i] & 127];
}
__global__ void many_mended(ARRAYS) {
  static const float source[128] = {THIRTY_TWO, THIRTY_TWO, THIRTY_TWO, THIRTY_TWO};
  const float* table = staged<128>(source);
  MANY_ELEMENTS y[i] = table[x[i] & 127];
}

__device__ float four_of(const Table& table, unsigned first) {
  float sum = 0;
  for (int k = 0; k < 4; ++k) sum += table.at[first >> k & 63];
  return sum;
}
__global__ void reread(ARRAYS, Table table) {
  ONE_ELEMENT;
  table.at[0] = 0;
  y[i] = x[i] * four_of(table, blockIdx.x);
}
__global__ void reread_mended(ARRAYS, const __grid_constant__ Table table) {
  ONE_ELEMENT;
  y[i] = x[i] * four_of(table, blockIdx.x);
}

// repeated-staging

__global__ void whole(ARRAYS, const float* source) {
  __shared__ float table[256];
  for (int k = 0; k < 256; ++k) table[k] = source[k];
  __syncthreads();
  ONE_ELEMENT;
  y[i] = table[x[i] & 255];
}
__global__ void whole_mended(ARRAYS, const float* source) {
  const float* table = staged<256>(source);
  ONE_ELEMENT;
  y[i] = table[x[i] & 255];
}

__global__ void short_whole(ARRAYS, const float* source) {
  __shared__ float table[64];
  for (int k = 0; k < 64; ++k) table[k] = source[k];
  __syncthreads();
  ONE_ELEMENT;
  y[i] = table[x[i] & 63];
}
__global__ void short_whole_mended(ARRAYS, const float* source) {
  const float* table = staged<64>(source);
  ONE_ELEMENT;
  y[i] = table[x[i] & 63];
}

// unstaged-table

__device__ float octaves(const float* table, unsigned bits) {
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += table[(bits >> k) & 4095];
  return sum;
}
__global__ void noise(ARRAYS) {
  ONE_ELEMENT;
  y[i] = octaves(in_global, x[i]);
}
__global__ void noise_mended(ARRAYS) {
  const float* table = staged<4096>(in_global);
  MANY_ELEMENTS y[i] = octaves(table, x[i]);
}

__device__ float horner(const float* terms, unsigned bits) {
  float sum = 0;
  for (int k = 0; k < 64; ++k) sum = sum * (bits * 0x1p-32f) + terms[k];
  return sum;
}
__global__ void series(ARRAYS, const float* terms) {
  ONE_ELEMENT;
  y[i] = horner(terms, x[i]);
}
__global__ void series_mended(ARRAYS) {
  ONE_ELEMENT;
  y[i] = horner(in_constant, x[i]);
}

namespace {

constexpr int length = 1 << 25, threads = 256, margin = 16, compared = 1 << 16;
constexpr int all_blocks = length / threads, few_blocks = all_blocks / 16;
unsigned* input;
float* output;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(status));
  exit(1);
}

struct Run {
  float microseconds = INFINITY;
  double sum = 0;
};

template <class Kernel, class... More>
Run run(Kernel kernel, int blocks, More... more) {
  Run result;
  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  check(cudaMemset(output, 0, length * sizeof(float)));
  for (int round = 0; round < 7; ++round) {
    check(cudaEventRecord(start));
    kernel<<<blocks, threads>>>(input, output, length, more...);
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, end));
    result.microseconds = fminf(result.microseconds, 1000 * milliseconds);
  }
  static float last[compared];
  check(cudaMemcpy(last, output + length - compared, sizeof last, cudaMemcpyDeviceToHost));
  for (const float value : last) result.sum += value;
  return result;
}

void report(const char* name, Run found, Run mended) {
  if (!(fabs(found.sum - mended.sum) < 1e-5 * found.sum)) {
    fprintf(stderr, "%s and its twin disagree: %g, %g\n", name, found.sum, mended.sum);
  }
  printf("%s %.1f %.1f\n", name, found.microseconds, mended.microseconds);
}

void fill_input() {
  const size_t bytes = (length + margin) * sizeof(unsigned);
  auto* random = static_cast<unsigned*>(malloc(bytes));
  unsigned long long state = 1;
  for (int i = 0; i < length + margin; ++i) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    random[i] = state >> 32;
  }
  check(cudaMalloc(&input, bytes));
  check(cudaMemcpy(input, random, bytes, cudaMemcpyHostToDevice));
  free(random);
}

}  // namespace

int main() {
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  printf("sm_%d%d %s\n", device.major, device.minor, device.name);
  fill_input();
  check(cudaMalloc(&output, length * sizeof(float)));
  static float entries[4096];
  Table table, weights;
  for (int k = 0; k < 4096; ++k) entries[k] = k % 97 / 97.f;
  for (int k = 0; k < 64; ++k) table.at[k] = entries[k];
  for (int k = 0; k < 64; ++k) weights.at[k] = expf(-k * k / 50.f);
  check(cudaMemcpyToSymbol(in_constant, entries, sizeof in_constant));
  check(cudaMemcpyToSymbol(bytes_in_constant, entries, sizeof bytes_in_constant));
  check(cudaMemcpyToSymbol(in_global, entries, sizeof in_global));
  float* source;
  check(cudaGetSymbolAddress(reinterpret_cast<void**>(&source), in_global));

  const int all = all_blocks, few = few_blocks;
  report("curve", run(curve, all), run(curve_mended, few));
  report("palette", run(palette, all), run(palette_mended, few));
  report("argument", run(argument, all, table), run(argument_mended, few));
  report("columns", run(columns, all), run(columns_mended, all));
  report("root", run(root, all, 2.f), run(root_mended, all, sqrtf(5.14159265f)));
  report("discount", run(discount, all, 0.05, 2.5),
         run(discount_mended, all, float(pow(1.05, -2.5) * exp(0.05))));
  report("bell", run(bell, all, 50.f), run(bell_mended, all, weights));
  report("literals", run(literals, all), run(literals_mended, few));
  report("written", run(written, all, table), run(written_mended, all, table));
  report("many", run(many, all), run(many_mended, few));
  report("reread", run(reread, all, table), run(reread_mended, all, table));
  report("whole", run(whole, all, source), run(whole_mended, all, source));
  report("short_whole", run(short_whole, all, source), run(short_whole_mended, all, source));
  report("noise", run(noise, all), run(noise_mended, few));
  report("series", run(series, all, source), run(series_mended, all));
}
