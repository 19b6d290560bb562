// Where do literals, arguments, pointers and the arrays behind them live?
__global__ void where_things_live(const float* x, float* y, float offset) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[i] * 3.0f + offset;
}
