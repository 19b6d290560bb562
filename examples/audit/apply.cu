// A tone curve in constant memory: perch audit examples/audit/apply.cu
__constant__ float curve[1024];

__global__ void apply(const unsigned short* levels, float* result, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) result[i] = curve[levels[i] >> 6];
}
