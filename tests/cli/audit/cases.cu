// clang-format off
// Each `finds` comment gives the kind, the value and the better place of a finding on its line.
// Nothing else in this file may be reported as one.
#include <stdio.h>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define EIGHT(a) a, a + 3, a + 1, a + 7, a + 2, a + 6, a + 5, a + 4
#define SIXTY_FOUR(a) \
  EIGHT(a), EIGHT(9), EIGHT(20), EIGHT(30), EIGHT(40), EIGHT(50), EIGHT(60), EIGHT(70)

struct Settings {
  float gain;
  float steps[63];
};
__constant__ float ramp[256];
__constant__ float pair[2];
__device__ float large[4096];
__device__ float huge[1 << 20];

// Constant and argument memory.

__global__ void by_data(const unsigned char* x, float* y) {
  y[INDEX] = __ldg(y + INDEX) * ramp[x[INDEX]];  // finds divergent-constant ramp shared
}
__global__ void by_data_mended(const unsigned char* x, float* y, int n) {
  __shared__ float staged[256];
  for (int k = threadIdx.x; k < 256; k += blockDim.x) staged[k] = ramp[k];
  __syncthreads();
  if (INDEX < n) y[INDEX] = staged[x[INDEX]];
}
__global__ void into_tile(const unsigned char* x, float* y) {
  __shared__ float tile[256];
  tile[threadIdx.x] = ramp[x[INDEX]];  // finds divergent-constant ramp shared
  __syncthreads();
  y[INDEX] = tile[255 - threadIdx.x];
}
__global__ void by_thread(float* y, int n) {
  for (int i = INDEX; i < n; i += blockDim.x * gridDim.x) {
    y[i] *= ramp[i % 100];  // finds divergent-constant ramp global
  }
}
__global__ void by_float(const float* x, float* y, size_t n) {
  if (size_t i = INDEX; i < n) {
    const int at = min(max(int(x[i] * 255), 0), 255);
    y[i] = ramp[at];  // finds divergent-constant ramp shared
  }
}
__global__ void by_search(const float* x, int* y) {
  int low = 0, high = 255;
  while (low < high) {
    const int middle = (low + high) / 2;
    const float edge = ramp[middle];  // finds divergent-constant ramp shared
    edge < x[INDEX] ? low = middle + 1 : high = middle;
  }
  y[INDEX] = low;
}
__device__ __noinline__ float pick(const float* table, int at) {
  return table[at];  // finds divergent-constant ramp shared
}
__global__ void by_call(const int* x, float* y) { y[INDEX] = pick(ramp, x[INDEX]); }
__global__ void in_argument(const __grid_constant__ Settings settings, const int* x, float* y) {
  y[INDEX] = settings.steps[x[INDEX]];  // finds divergent-constant settings shared
}
__global__ void by_channel(float* y, int channels) {
  y[INDEX] *= ramp[INDEX % channels];  // finds divergent-constant ramp global
}
__global__ void by_plane(float* y, int area) { y[INDEX] *= ramp[INDEX / area]; }
__global__ void by_scale(float* y, float scale) { y[INDEX] *= ramp[int(INDEX * scale)]; }
__global__ void by_warp(float* y) { y[INDEX] *= ramp[INDEX / 96 % 256] + ramp[threadIdx.x >> 5]; }
__global__ void by_block(const int* x, float* y) { y[INDEX] *= ramp[x[blockIdx.x]]; }
__global__ void by_shuffle(const int* x, float* y) {
  y[INDEX] *= ramp[__shfl_sync(~0U, x[INDEX], 0)];
}
__global__ void by_one_lane(const int* x, float* y) {
  if (threadIdx.x % 32 == 0) y[INDEX / 32] = ramp[x[INDEX]];
}
__global__ void by_two(const int* x, float* y) { y[INDEX] = pair[x[INDEX]]; }
__global__ void by_row(float* y) {
  for (int k = 0; k < 16; ++k) y[blockIdx.x * blockDim.x + threadIdx.x] *= ramp[threadIdx.y + k];
}
__global__ void by_switch(const int* x, float* y, int mode) {
  float scale = 1;
  for (int k = 0; k < mode; ++k) {
    switch (x[k]) {
      case 0: scale += ramp[k]; break;
      case 1: scale *= ramp[mode]; break;
      case 2: continue;
      case 3: return;
      default: printf("%d\n", k);
    }
  }
  y[INDEX] *= scale;
}

// Work on arguments.

__global__ void rotate(float2* points, float angle) {
  const float c = cosf(angle);  // finds uniform-work angle host
  points[INDEX].x *= c;
}
__global__ void decay(float* y, double rate, double time) {
  y[INDEX] *= pow(rate, time);  // finds uniform-work rate host
}
__global__ void blur(const float* x, float* y, float width, int taps) {
  float sum = 0;
  for (int k = 0; k < taps; ++k) {
    const float weight = expf(-k * k / width);  // finds uniform-work width host
    sum += x[INDEX + k] * weight;
  }
  y[INDEX] = sum;
}
__global__ void decay_mended(float* y, float factor) { y[INDEX] *= factor; }
__global__ void once_a_block(float* y, float angle) {
  __shared__ float c;
  if (threadIdx.x == 0) c = cosf(angle);
  __syncthreads();
  y[INDEX] *= c;
}
__global__ void one_thread(float* c, float angle) { *c = cosf(angle); }
__global__ void work_on_data(float* y, const float* z, float angle) {
  y[INDEX] = sinf(y[INDEX] + angle) + sqrtf(*z) + expf(blockIdx.x * angle);
}
__global__ void chosen_by_data(float* y, float a, float b) {
  y[INDEX] = sqrtf(y[INDEX] > 0 ? a : b);
}

// Local memory.

__global__ void literals(const int* x, float* y) {
  const float weights[64] = {SIXTY_FOUR(1)};
  y[INDEX] = weights[x[INDEX]];  // finds local-copy weights shared
}
__global__ void literals_mended(const int* x, float* y) {
  static const float weights[64] = {SIXTY_FOUR(1)};
  y[INDEX] = weights[x[INDEX]];
}
__global__ void written(Settings settings, float* y) {
  settings.steps[0] = y[INDEX];  // finds local-copy settings args
  y[INDEX] = settings.steps[blockIdx.x];
}
__device__ __noinline__ float step_of(const Settings& settings, int at) {
  return settings.steps[at];  // finds local-copy settings args
}
__global__ void escapes(Settings settings, float* y) { y[INDEX] *= step_of(settings, blockIdx.x); }
__global__ void written_mended(const __grid_constant__ Settings settings, float* y) {
  y[INDEX] *= settings.steps[blockIdx.x];
}
__global__ void own_counts(const int* x, int* y) {
  int counts[16] = {};
  for (int k = 0; k < 100; ++k) ++counts[x[INDEX * 100 + k]];
  y[INDEX] = counts[x[INDEX]];
}
__global__ void own_order(const int* x, int* y) {
  int order[8] = {EIGHT(0)};
  order[x[INDEX]] = 0;
  y[INDEX] = order[y[INDEX]];
}

// Shared memory.

__global__ void copies_all(const float* source, const int* x, float* y) {
  __shared__ float staged[256];
  for (int k = 0; k < 256; ++k) staged[k] = source[k];  // finds repeated-staging staged shared
  __syncthreads();
  y[INDEX] = staged[x[INDEX]];
}
__global__ void copies_any(const int* x, float* y, int n) {
  extern __shared__ float room[];
  for (int k = 0; k < n; ++k) room[k] = large[k];  // finds repeated-staging room shared
  __syncthreads();
  y[INDEX] = room[x[INDEX]];
}
__global__ void copies_mended(const float* source, const int* x, float* y) {
  __shared__ float staged[256];
  for (int k = threadIdx.x; k < 256; k += blockDim.x) staged[k] = source[k];
  __syncthreads();
  y[INDEX] = staged[x[INDEX]];
}
__global__ void one_copies(const float* source, const int* x, float* y) {
  __shared__ float staged[64];
  for (int k = 0; k < 64 && threadIdx.x == 0; ++k) staged[k] = source[k];
  __syncthreads();
  y[INDEX] = staged[x[INDEX]];
}

// Global memory.

__global__ void looks_up(const int* x, float* y) {
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += large[x[INDEX] >> k & 4095];  // finds unstaged-table large shared
  y[INDEX] = sum;
}
__global__ void looks_up_mended(const int* x, float* y) {
  __shared__ float staged[4096];
  for (int k = threadIdx.x; k < 4096; k += blockDim.x) staged[k] = large[k];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += staged[x[INDEX] >> k & 4095];
  y[INDEX] = sum;
}
__global__ void sweeps(const float* terms, float* y) {
  float sum = 0;
#pragma unroll 4
  for (int k = 0; k < 200; ++k) sum = sum * y[INDEX] + terms[k];  // finds unstaged-table terms constant
  y[INDEX] = sum;
}
__global__ void sweeps_mended(float* y) {
  float sum = 0;
#pragma unroll 4
  for (int k = 0; k < 200; ++k) sum = sum * y[INDEX] + ramp[k];
  y[INDEX] = sum;
}
__global__ void too_large(const int* x, float* y) {
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += huge[x[INDEX] >> k];
  y[INDEX] = sum;
}
__global__ void of_any_size(const float* values, const int* x, float* y) {
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += values[x[INDEX] >> k];
  y[INDEX] = sum;
}

// Declarations.

struct Material {
  float red, green, blue;
  int kind;
};
__constant__ Material materials[100];
__constant__ double grid[16][16];

__global__ void reads_a_part(const int* x, float* y) {
  y[INDEX] = ramp[64 + x[INDEX] % 64u];  // finds divergent-constant ramp shared
}
__global__ void reads_a_struct(const int* x, float* y) {
  y[INDEX] = materials[x[INDEX]].green;  // finds divergent-constant materials shared
}
__global__ void reads_a_grid(const int2* x, double (*y)[2]) {
  y[INDEX][0] = grid[x[INDEX].x][x[INDEX].y];  // finds divergent-constant grid shared
}
__global__ void stages_a_tile(const float* tiles, const unsigned char* x, float* y) {
  __shared__ float own[256];
  for (int k = 0; k < 256; ++k) own[k] = tiles[blockIdx.x * 256 + k];  // finds repeated-staging own shared
  __syncthreads();
  y[INDEX] = own[x[INDEX]];
}
__global__ void stages_doubled(const float* table, const int* x, float* y) {
  __shared__ float twice[256];
  for (int k = 0; k < 256; ++k) twice[k] = 2 * table[k];  // finds repeated-staging twice shared
  __syncthreads();
  y[INDEX] = twice[x[INDEX] & 255];
}
__global__ void sweeps_unevenly(const int* lengths, float* y) {
  float sum = 0;
  for (int k = 0, end = lengths[INDEX]; k < end; ++k) sum += ramp[k];
  y[INDEX] = sum;
}

// Names.

namespace outer {
namespace {
template <class Element, int size>
__global__ void __launch_bounds__(128)
    named(const Element* __restrict__ first,  // a comment, (with brackets
          Element second[], int /* no name */, float last = 1) {
  second[INDEX] = first[INDEX] * last * size;
}
}  // namespace
void* instance = reinterpret_cast<void*>(named<float, 3>);
}  // namespace outer
