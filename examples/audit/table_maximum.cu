// Does the table of max(table[i], in[j]) belong in constant or shared memory?
__constant__ float table[1000];

__global__ void maximum_by_rows(const float* in, float* out, int length) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = 0; i < 1000; ++i) out[i * length + j] = fmaxf(table[i], in[j]);
}

__global__ void maximum_by_tiles(const float* in, float* out, int length) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x;
  const int i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < 1000) out[i * length + j] = fmaxf(table[i], in[j]);
}

__global__ void maximum_by_columns(const float* in, float* out) {
  const int i = threadIdx.x, j = blockIdx.x;
  out[j * 1000 + i] = fmaxf(table[i], in[j]);
}
