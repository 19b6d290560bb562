// The workloads for one element, for the peers that take CUDA C++.
#pragma once

__device__ inline float lerp_between(float low, float high, float fraction) {
  return low + fraction * (high - low);
}

__device__ inline int find_cell(float x, int knots, float& fraction) {
  const float position = __saturatef(x) * (knots - 1);
  const int lower = min(static_cast<int>(position), knots - 2);
  fraction = position - lower;
  return lower;
}

__device__ inline float curve_of(float x, const float* t) {
  float fraction;
  const int lower = find_cell(x, 4096, fraction);
  return lerp_between(__ldg(t + lower), __ldg(t + lower + 1), fraction);
}

__device__ inline float calibrated(short raw, const float* t, float p) {
  return curve_of((raw - 100) * p / 32768, t);
}

// The call's price, then the put's.
__device__ inline float2 prices_of(float spot, float strike, float years, float p) {
  const float rate = 0.02f * p;
  const float spread = 0.3f * sqrtf(years);
  const float d1 = (logf(spot / strike) + (rate + 0.045f) * years) / spread;
  const float discounted = strike * expf(-rate * years);
  const float call = spot * (0.5f + 0.5f * erff(d1 * 0.70710678f)) -
                     discounted * (0.5f + 0.5f * erff((d1 - spread) * 0.70710678f));
  return make_float2(call, call - spot + discounted);
}

__device__ inline float3 cube_of(float3 x, const float* t, float p) {
  float r, g, b;
  const int red = find_cell(x.x * p, 33, r);
  const int green = find_cell(x.y * p, 33, g);
  const float* first = t + 3 * ((red * 33 + green) * 33 + find_cell(x.z * p, 33, b));
  const auto line = [=](const float* at) { return lerp_between(__ldg(at), __ldg(at + 3), b); };
  const auto plane = [=](const float* at) { return lerp_between(line(at), line(at + 99), g); };
  const auto channel = [=](const float* at) {
    return lerp_between(plane(at), plane(at + 3267), r);
  };
  return make_float3(channel(first), channel(first + 1), channel(first + 2));
}
