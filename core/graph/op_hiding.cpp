#include "core/graph/op_hiding.h"

namespace perch {
namespace {

// This list never grows.
constexpr std::string_view first_ops =
    " abs absolute acos acosh add affine all amax amin any arccos arccosh arcsin arcsinh arctan"
    " arctan2 arctanh argmax argmin around asin asinh atan atan2 atanh bincount bitwise_and"
    " bitwise_not bitwise_or bitwise_xor bool cbrt cdl ceil clip color_matrix compress"
    " concatenate copysign cos cosh count_nonzero cumsum deg2rad degrees diff digitize divide"
    " dot equal erf erfc exp exp2 expm1 f16 f32 f64 fabs fir fix flip floor floor_divide fma"
    " fmax fmin fmod gamma greater greater_equal histogram histogram_bin_edges hlg_decode"
    " hlg_encode hypot i16 i32 i64 i8 index interp invert isfinite isinf isnan left_shift less"
    " less_equal log log10 log1p log2 logical_and logical_not logical_or logical_xor lut1d lut3d"
    " max maximum mean median min minimum mod multiply nan_to_num nanargmax nanargmin nancumsum"
    " nanmax nanmean nanmedian nanmin nanpercentile nanprod nanquantile nanstd nansum nanvar"
    " negative not_equal percentile piecewise_poly poly positive pow power pq_decode pq_encode"
    " prod ptp quantile rad2deg radians ravel rec709_decode rec709_encode reciprocal remainder"
    " reshape right_shift rint round searchsorted sign signbit sin sinh size sort sqrt square"
    " srgb_decode srgb_encode stack std subscript subtract sum tan tanh transpose true_divide"
    " trunc u16 u32 u64 u8 var where ";

}  // namespace

bool can_be_hidden(const Op& op) {
  return op.is_built_in() && first_ops.find(" " + op.name + " ") == std::string_view::npos;
}

}  // namespace perch
