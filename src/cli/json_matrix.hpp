#pragma once

#include <Eigen/Core>

#include "cli/json.hpp"

namespace voxreg::cli {

template <typename Numbers>
void add_numbers(JsonWriter& json, const Numbers& numbers) {
  json.begin_array();
  for (Eigen::Index i = 0; i < numbers.size(); ++i) json.value(numbers[i]);
  json.end_array();
}

/// As an array of rows.
template <typename Matrix>
void add_matrix(JsonWriter& json, const char* name, const Matrix& matrix) {
  json.key(name).begin_array();
  for (Eigen::Index row = 0; row < matrix.rows(); ++row) add_numbers(json, matrix.row(row));
  json.end_array();
}

}  // namespace voxreg::cli
