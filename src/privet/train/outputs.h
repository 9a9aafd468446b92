// Running a model on rows. model.h declares the functions for rows that are in memory.
#pragma once

#include <vector>

#include "privet/train/model.h"

namespace privet::train {

// What `outputs_of` gives for Examples::unlabelled, without keeping any row's features.
std::vector<float> outputs_of_source(const Model& model, const data::Dataset& dataset,
                                     ThreadPool& pool);

}  // namespace privet::train
