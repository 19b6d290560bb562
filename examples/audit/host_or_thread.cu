// Should each thread compute sqrt(param + pi), or the host?
__global__ void root_in_thread(const float* x, float* y, float param) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[i] * sqrtf(param + 3.14159265f);
}

__global__ void root_from_host(const float* x, float* y, float root) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[i] * root;
}
