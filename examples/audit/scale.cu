// Does a vector's scale belong in the arguments or in constant memory?
__constant__ float kept_scale;

__global__ void scale_by_argument(float* x, float scale, int length) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < length) x[i] *= scale;
}

__global__ void scale_by_constant(float* x, int length) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < length) x[i] *= kept_scale;
}
