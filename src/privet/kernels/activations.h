// Functions of one value, applied to every element. NaN stays NaN.
#pragma once

#include <cstdint>

#include "privet/kernels/matrix.h"

namespace privet::kernels {

enum class Activation : std::uint8_t { kRelu, kTanh, kGelu };

// `out` may be `in`.
void activate(Activation activation, const MatrixView& in, const MatrixView& out);

// `saved` is the output of ReLU or tanh, or the input of GELU. The two gradients may be one matrix.
void activation_gradient(Activation activation, const MatrixView& saved,
                         const MatrixView& out_gradient, const MatrixView& in_gradient);

// Each row's softmax. A class below 1e-12 of the likeliest gets 0: the subnormal numbers that would
// come of it are very slow on some processors. `scratch` has whole_lines(rows x columns) floats.
void softmax(const MatrixView& logits, const MatrixView& probabilities, float* scratch);

// Replaces each x by log(1 + e^x), or by 0 where that is below 1e-12. It may overwrite the values
// up to the end of their last line.
void softplus(std::span<float> values);

}  // namespace privet::kernels
