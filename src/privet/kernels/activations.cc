#include "privet/kernels/activations.h"

#include <algorithm>
#include <numbers>

#include "privet/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "privet/kernels/activations.cc"
#include <hwy/foreach_target.h>

// Like all of Highway, it must come after foreach_target.h.
#include <hwy/contrib/math/math-inl.h>

#include "privet/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace privet::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector all(float value) { return hn::Set(kFloats, value); }

// c0 + x (c1 + x (c2 + ...))
template <typename... Rest>
HWY_INLINE Vector polynomial(Vector x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return all(c0);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, all(c0));
  }
}

// e^x for x <= 0, but 0 below 1e-12.
HWY_INLINE Vector small_exp(Vector x) {
  // Adding this rounds to a whole number n, and leaves the exponent field of 2^n in the low bits.
  constexpr float kRounder = 0x1.8p23F + 127;
  const Vector rounded = hn::MulAdd(x, all(std::numbers::log2e_v<float>), all(kRounder));
  const Vector r =
      hn::NegMulAdd(hn::Sub(rounded, all(kRounder)), all(std::numbers::ln2_v<float>), x);
  const auto bits = hn::BitCast(hn::RebindToUnsigned<Floats>(), rounded);
  const Vector power = hn::BitCast(kFloats, hn::ShiftLeft<23>(bits));
  const Vector rest = polynomial(r, 1, 1, 1 / 2.F, 1 / 6.F, 1 / 24.F, 1 / 120.F, 1 / 720.F);
  return hn::IfThenZeroElse(hn::Lt(x, all(-27.64F)), hn::Mul(power, rest));
}

// A rational function, fitted for the least relative error (1.6e-8) up to where tanh rounds to 1.
HWY_INLINE Vector tanh(Vector x) {
  const Vector t = hn::Mul(x, x);
  const Vector above =
      polynomial(t, 1, 0.134032038F, 3.52192516e-3F, 2.10435335e-5F, 1.3961753e-8F);
  const Vector below =
      polynomial(t, 1, 0.467365284F, 0.0259771742F, 3.32873458e-4F, 8.02376292e-7F);
  return hn::IfThenElse(hn::Gt(t, all(8.7F * 8.7F)), hn::CopySignToAbs(all(1), x),
                        hn::Div(hn::Mul(x, above), below));
}

struct Normal {
  Vector density;
  Vector cdf;
};

// Abramowitz and Stegun, formula 26.2.17: the error is below 7.5e-8.
HWY_INLINE Normal normal(Vector x) {
  constexpr float kPeak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  const Vector density = hn::Mul(all(kPeak), small_exp(hn::Mul(hn::Mul(x, x), all(-0.5F))));
  const Vector t = hn::Div(all(1), hn::MulAdd(hn::Abs(x), all(0.2316419F), all(1)));
  const Vector tail = hn::Mul(
      hn::Mul(density, t),
      polynomial(t, 0.319381530F, -0.356563782F, 1.781477937F, -1.821255978F, 1.330274429F));
  return {density, hn::IfThenElse(hn::Lt(x, all(0)), tail, hn::Sub(all(1), tail))};
}

template <typename Function, typename... Views>
HWY_INLINE void map_rows(const MatrixView out, const Function& function, const Views... in) {
  for (std::size_t row = 0; row < out.rows; ++row) {
#pragma GCC unroll 2
    for (std::size_t i = 0; i < out.columns; i += kLanes) {
      hn::Store(function(hn::Load(kFloats, in[row] + i)...), kFloats, out[row] + i);
    }
  }
}

void activate(Activation activation, const MatrixView& in, const MatrixView& out) {
  const auto relu = [](Vector x) HWY_ATTR { return hn::IfThenZeroElse(hn::Lt(x, all(0)), x); };
  switch (activation) {
    case Activation::kRelu:
      return map_rows(out, relu, in);
    case Activation::kTanh:
      return map_rows(out, [](Vector x) HWY_ATTR { return tanh(x); }, in);
    case Activation::kGelu:
      return map_rows(out, [](Vector x) HWY_ATTR { return hn::Mul(x, normal(x).cdf); }, in);
  }
}

void activation_gradient(Activation activation, const MatrixView& saved,
                         const MatrixView& out_gradient, const MatrixView& in_gradient) {
  const auto map = [&](const auto& function)
                       HWY_ATTR { map_rows(in_gradient, function, saved, out_gradient); };
  switch (activation) {
    case Activation::kRelu:
      return map([](Vector y, Vector g)
                     HWY_ATTR { return hn::IfThenElseZero(hn::Gt(y, all(0)), g); });
    case Activation::kTanh:
      return map([](Vector y, Vector g)
                     HWY_ATTR { return hn::Mul(g, hn::NegMulAdd(y, y, all(1))); });
    case Activation::kGelu:
      return map([](Vector x, Vector g) HWY_ATTR {
        const auto [density, cdf] = normal(x);
        return hn::Mul(g, hn::MulAdd(x, density, cdf));
      });
  }
}

// There are often far fewer classes than lanes, so the rows' exponentials are taken end to end.
void softmax(const MatrixView& logits, const MatrixView& probabilities, float* scratch) {
  const std::size_t classes = logits.columns;
  for (std::size_t row = 0; row < logits.rows; ++row) {
    const float* const values = logits[row];
    float largest = values[0];
    for (std::size_t i = 1; i < classes; ++i) largest = std::max(largest, values[i]);
    for (std::size_t i = 0; i < classes; ++i) scratch[row * classes + i] = values[i] - largest;
  }
  for (std::size_t i = 0; i < logits.rows * classes; i += kLanes) {
    hn::StoreU(small_exp(hn::LoadU(kFloats, scratch + i)), kFloats, scratch + i);
  }
  for (std::size_t row = 0; row < logits.rows; ++row) {
    const float* const powers = scratch + row * classes;
    float total = 0;
    for (std::size_t i = 0; i < classes; ++i) total += powers[i];
    const float share = 1 / total;
    for (std::size_t i = 0; i < classes; ++i) probabilities[row][i] = powers[i] * share;
  }
}

void softplus(std::span<float> values) {
  for (std::size_t i = 0; i < values.size(); i += kLanes) {
    const Vector x = hn::LoadU(kFloats, values.data() + i);
    const Vector rest = hn::Log1p(kFloats, small_exp(hn::Neg(hn::Abs(x))));
    hn::StoreU(hn::Add(hn::IfThenZeroElse(hn::Lt(x, all(0)), x), rest), kFloats, values.data() + i);
  }
}

}  // namespace
}  // namespace privet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace privet::kernels {

HWY_EXPORT(activate);
HWY_EXPORT(activation_gradient);
HWY_EXPORT(softmax);
HWY_EXPORT(softplus);

void activate(Activation activation, const MatrixView& in, const MatrixView& out) {
  HWY_DYNAMIC_DISPATCH(activate)(activation, in, out);
}

void activation_gradient(Activation activation, const MatrixView& saved,
                         const MatrixView& out_gradient, const MatrixView& in_gradient) {
  HWY_DYNAMIC_DISPATCH(activation_gradient)(activation, saved, out_gradient, in_gradient);
}

void softmax(const MatrixView& logits, const MatrixView& probabilities, float* scratch) {
  HWY_DYNAMIC_DISPATCH(softmax)(logits, probabilities, scratch);
}

void softplus(std::span<float> values) { HWY_DYNAMIC_DISPATCH(softplus)(values); }

}  // namespace privet::kernels
#endif
