// What does dst = src + a become, when a is a const int? Is an unused argument optimised away?
__global__ void add_argument(const int* src, int* dst, const int a, const int unused) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  dst[i] = src[i] + a;
}

__global__ void add_literal(const int* src, int* dst) {
  const int a = 7;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  dst[i] = src[i] + a;
}
